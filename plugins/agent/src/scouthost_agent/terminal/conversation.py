"""`scouthost agent chat`: a person's prompts, one turn after another."""

import re
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import click
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import DummyHistory, FileHistory

from scouthost import Host, ParameterError, ScouthostError, Tool, suggest
from scouthost_agent.agents import DEFAULT
from scouthost_agent.chats.reading import Message, read_chat
from scouthost_agent.listener import one_line
from scouthost_agent.pictures import read_picture
from scouthost_agent.secrets import Secrets
from scouthost_agent.taking_back import take_back_turn
from scouthost_agent.terminal.previews import preview
from scouthost_agent.terminal.screen import Screen, spelled_out
from scouthost_agent.terminal.sessions import Flags, chats_folder
from scouthost_agent.turn import Turn

_COMMANDS = {
    "/undo": "Take back the last turn: its changes to files, and its messages.",
    "/image": "Show the picture in a file with the next prompt: /image PATH",
    "/help": "List these commands.",
    "/quit": "Leave, as Ctrl-D does. The chat is saved after each turn.",
}
# A prompt may start with a path, such as /etc/hosts, which is no command.
_COMMAND = re.compile(r"(/[a-z]+)(?:\s+(.*))?", re.DOTALL)
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_RECALLED_MESSAGES = 4


class Conversation:
    """An interactive chat.

    Args:
        host: The project.
        file: The chat file, which need not exist yet.
        flags: What the command line chose. The chat's own note supplies the rest.
        asks: Whether to ask before each call that may change something.
    """

    def __init__(self, host: Host, file: Path, flags: Flags, *, asks: bool) -> None:
        self._host = host
        self._file = file
        self._flags = flags.over(Flags.noted_in(self._messages()))
        self._approver = _Approver(host) if asks else None
        self._images: list[str] = []

    def run(self) -> None:
        self._greet()
        session: PromptSession[str] = PromptSession(
            history=_History(self._host.access.check_write(chats_folder(self._host) / ".history"), Secrets(self._host)),
            completer=WordCompleter(list(_COMMANDS), sentence=True),
            complete_while_typing=False,
            enable_open_in_editor=True,
        )
        while True:
            try:
                line = session.prompt("you> ").strip()
                if line == "/quit":
                    break
                self._act_on(line)
            except KeyboardInterrupt:
                continue
            except EOFError:
                break
            except (ScouthostError, OSError) as error:
                _say(f"Error: {error}")
        if self._file.exists():
            _say(
                f"The chat is in {self._host.access.relative(self._file)}. Go on with `scouthost agent chat --resume`."
            )

    def _messages(self) -> list[Message]:
        return read_chat(self._file) if self._file.exists() else []

    def _greet(self) -> None:
        """Show who answers, and where the chat was left. A fault in the set-up ends the command here."""
        flags, messages = self._flags, self._messages()
        choices = [Message(role, name) for role, name in (("endpoint", flags.endpoint), ("model", flags.model)) if name]
        trial = Turn(
            self._host,
            [*messages, *choices, Message("user", "?")],
            agent=flags.agent or DEFAULT,
            tools=flags.tools,
            folder=self._file.parent,
        )
        tools = one_line(", ".join(trial.tools)) or "none"
        asking = "It asks before changes and commands." if self._approver else "It does not ask before it uses them."
        _say(f"The agent {flags.agent or DEFAULT}, on {trial.model}. Tools: {tools}. {asking}")
        _say("Ctrl-C stops a turn, and Ctrl-D leaves. /help lists the commands.")
        said = [message for message in messages if message.role in ("user", "assistant")]
        for role, content in said[-_RECALLED_MESSAGES:]:
            _say(f"{role}: {one_line(content)}")

    def _act_on(self, line: str) -> None:
        command = _COMMAND.fullmatch(line)
        if command is None:
            if line:
                self._take_turn(line)
        elif command[1] == "/undo":
            if command[2]:
                raise ParameterError("/undo takes back one turn, and takes no words. Give it again for each turn.")
            _say(str(take_back_turn(self._host, self._file)))
        elif command[1] == "/image":
            self._attach((command[2] or "").strip("'\""))
        elif command[1] == "/help":
            _say("\n".join(f"{name:8}{meaning}" for name, meaning in _COMMANDS.items()))
        else:
            raise ParameterError(f"There is no command {command[1][:40]}. {suggest(command[1], _COMMANDS)}")

    def _attach(self, name: str) -> None:
        if not name:
            raise ParameterError("Name the picture's file: /image PATH")
        read_picture(self._host.access.check_read(name), name)
        self._images.append(name)
        _say(f"{name} goes with your next prompt.")

    def _take_turn(self, prompt: str) -> None:
        # Ctrl-C cancels all that the caller runs, so each turn has a caller of its own.
        host = self._host.acting_for(attrs.evolve(self._host.caller, cancel=threading.Event()))
        flags, images, self._images = self._flags, self._images, []
        inputs = {"agent": flags.agent or DEFAULT, "model": flags.model, "endpoint": flags.endpoint}
        job = host.job(
            "Agent", "ask", prompt=prompt, chat=self._file, tools=list(flags.tools), images=images or None, **inputs
        )
        is_noted = Flags.noted_in(self._messages()) == flags
        screen = _ChatScreen([] if is_noted else [flags.note()], self._approver)
        try:
            result = screen.run(job)
        except KeyboardInterrupt:
            _say("Stopped. The chat keeps the turn so far; /undo takes it back.")
            return
        screen.show_usage(result["usage"], job)
        if job.failure:
            _say(job.failure)


class _Approver:
    """Asks the person about calls, and remembers the tools that were allowed for good."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._allowed: set[str] = set()
        self._session: PromptSession[str] = PromptSession(history=DummyHistory())

    def objection(self, tool: Tool, inputs: Mapping[str, Any]) -> str | None:
        if str(tool.task) in self._allowed:
            return None
        for line in preview(self._host, tool, inputs):
            click.secho(f"  {spelled_out(line)}", fg=_COLOURS.get(line[:1]), err=True)
        answer = ""
        while not answer:
            try:
                answer = self._session.prompt(f"Run {tool.name}? [y]es, [n]o, [a]lways, or say why not: ").strip()
            except EOFError:
                raise KeyboardInterrupt from None
        if answer.lower() in ("a", "always"):
            self._allowed.add(str(tool.task))
        elif answer.lower() in ("n", "no"):
            return "The user refused it. Do not try the same in another way; ask what they want."
        elif answer.lower() not in ("y", "yes"):
            return f"The user refused it, and says: {answer}"
        return None


class _ChatScreen(Screen):
    """The screen of one turn. It keeps what has been streamed, in case the turn is stopped."""

    def __init__(self, preamble: list[Message], approver: _Approver | None) -> None:
        super().__init__()
        self._preamble = preamble
        self._approver = approver
        self._streamed: list[str] = []

    def text(self, piece: str) -> None:
        self._streamed.append(piece)
        super().text(piece)

    def notice(self, message: str) -> None:
        # A notice or a call follows an answer that has been saved, or one that starts again.
        self._streamed = []
        super().notice(message)

    def objection(self, tool: Tool, inputs: Mapping[str, Any]) -> str | None:
        return self._approver.objection(tool, inputs) if self._approver else None

    def preamble(self) -> list[Message]:
        return self._preamble

    def unfinished(self) -> list[Message]:
        text = "".join(self._streamed)
        said = [Message("assistant", f"{text}\n[Stopped here.]")] if text.strip() else []
        return [Message("meta", "stop=interrupted"), *said]


class _History(FileHistory):
    """The prompts of this project's chats, for the arrow keys and Ctrl-R. Its file holds no secret."""

    def __init__(self, file: Path, secrets: Secrets) -> None:
        super().__init__(file)
        self._secrets = secrets

    def store_string(self, string: str) -> None:
        self._secrets.reread()
        super().store_string(self._secrets.redact(string))


def _say(message: str) -> None:
    click.echo(spelled_out(message), err=True)
