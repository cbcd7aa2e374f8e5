"""The task `ask`: one turn as a recorded job, perhaps continuing a chat file."""

import os
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from scouthost import Context, ParameterError
from scouthost_agent.chats.reading import MAX_CHAT_BYTES, Message, read_chat, read_text
from scouthost_agent.chats.writing import extend_chat
from scouthost_agent.listener import JobLog, Listener
from scouthost_agent.providers.api import ModelError
from scouthost_agent.secrets import Secrets
from scouthost_agent.turn import Turn


class Terminal(Listener):
    """A command that shows the turn to a person, and has a say in what the chat file gains."""

    def preamble(self) -> list[Message]:
        """Return messages to save before the prompt."""
        return []

    def unfinished(self) -> list[Message] | None:
        """Return the last messages of a turn that failed or was stopped, or None if none of it is to be saved."""
        return None


# A job's inputs are data, so this is how a command gets the stream of the job that it runs.
terminal: ContextVar[Terminal | None] = ContextVar("agent_terminal", default=None)


def ask(
    context: Context,
    prompt: str | None,
    agent: str,
    chat: Path | None,
    tools: list[str],
    choices: list[Message],
    images: list[Path],
) -> dict[str, Any]:
    host, secrets, screen = context.host, Secrets.kept_from(context), terminal.get()
    if prompt is not None and not prompt.strip():
        raise ParameterError("The prompt is empty. Write what to ask.")
    earlier = read_chat(chat) if chat and (chat.exists() or not prompt) else []
    folder = chat.parent if chat else host.root
    question = [Message("image", os.path.relpath(image, folder)) for image in images]
    if prompt:
        question.append(Message("user", secrets.redact(prompt)))
    turn = Turn(host, [*earlier, *choices, *question], agent=agent, tools=tools, folder=folder)

    def save(ending: list[Message]) -> None:
        if chat:
            opening = [*(screen.preamble() if screen else []), *question, Message("meta", f"job={context.job}")]
            _append(context, chat, [secrets.redact_message(message) for message in (*opening, *turn.added, *ending)])

    transcript = context.files / "agent.chat"
    # An agent that this one asks must not write to the terminal too.
    token = terminal.set(None)
    try:
        reply = turn.run(screen or JobLog(context), transcript=transcript)
    except BaseException as error:
        # A prompt that the model never took, perhaps for its length, would only spoil the later turns.
        is_untaken = isinstance(error, ModelError) and not any(
            message.role == "function_call" for message in turn.added
        )
        if screen and not is_untaken and (ending := screen.unfinished()) is not None:
            save(ending)
        elif isinstance(error, ModelError):
            raise ModelError(f"{error} The chat so far is in {host.access.relative(transcript)}.") from None
        raise
    finally:
        terminal.reset(token)
    save([])
    if reply.problem:
        context.mark_failed(reply.problem)
    return {
        "content": reply.content,
        "stop": reply.stop,
        "usage": reply.usage,
        "jobs": reply.jobs,
        "transcript": host.access.relative(transcript),
    }


def _append(context: Context, chat: Path, messages: list[Message]) -> None:
    with context.change(f"continue {context.host.access.relative(chat)}") as change:
        # It is read again, since it may have been edited or continued while the model worked.
        change.write(chat, extend_chat(read_text(chat, MAX_CHAT_BYTES) if chat.exists() else "", messages))
