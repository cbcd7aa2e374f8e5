"""The task `ask`: one turn as a recorded job, perhaps continuing a chat file."""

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

# A job's inputs are data, so this is how the command gets the stream of the job that it runs.
terminal: ContextVar[Listener | None] = ContextVar("agent_terminal", default=None)


def ask(
    context: Context, prompt: str | None, agent: str, chat: Path | None, tools: list[str], choices: list[Message]
) -> dict[str, Any]:
    host, secrets = context.host, Secrets.kept_from(context)
    if prompt is not None and not prompt.strip():
        raise ParameterError("The prompt is empty. Write what to ask.")
    earlier = read_chat(chat) if chat and (chat.exists() or not prompt) else []
    question = [Message("user", secrets.redact(prompt))] if prompt else []
    turn = Turn(host, [*earlier, *choices, *question], agent=agent, tools=tools, folder=chat.parent if chat else None)

    transcript = context.files / "agent.chat"
    listener = terminal.get() or JobLog(context)
    # An agent that this one asks must not write to the terminal too.
    token = terminal.set(None)
    try:
        reply = turn.run(listener, transcript=transcript)
    except ModelError as error:
        raise ModelError(f"{error} The chat so far is in {host.access.relative(transcript)}.") from None
    finally:
        terminal.reset(token)
    if chat:
        _append(context, chat, [*question, Message("meta", f"job={context.job}"), *reply.messages])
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
