"""Following a turn, and steering it between its steps."""

from collections.abc import Iterable, Mapping
from typing import Any

from scouthost import Context, Tool

_LONGEST_SHOWN = 200


class Listener:
    """Hears of a turn as it goes, on any thread. Override what you need."""

    def text(self, piece: str) -> None:
        """Take the next piece of the model's answer."""

    def tool_called(self, name: str, arguments: str) -> None:
        """Note that the model asks for a tool, with this JSON text."""

    def objection(self, tool: Tool, inputs: Mapping[str, Any]) -> str | None:
        """Return why a call must not run, which the model is then told, or None to let it run.

        It is asked before each call that may change something, also for the agents that this agent asks in turn.
        """
        return None

    def tool_finished(self, name: str, output: str, failed: bool) -> None:
        """Note that a tool's output is ready for the model."""

    def notice(self, message: str) -> None:
        """Take something that a person watching should know, such as that the answer starts again."""

    def incoming(self) -> Iterable[str]:
        """Texts to add as user messages. Asked before each model call, and once more before the turn would end."""
        return ()

    def should_pause(self) -> bool:
        """Return whether to end the turn here. This is asked after each round of tool outputs has been saved."""
        return False


class JobLog(Listener):
    """Writes a turn's tool calls and notices to a job's log."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def tool_called(self, name: str, arguments: str) -> None:
        self._context.log(f"> {one_line(f'{name} {arguments}')}")

    def notice(self, message: str) -> None:
        self._context.log(message)


def one_line(text: str) -> str:
    """Return the start of a tool's arguments or output, fit to be shown."""
    shown = "".join(character if character.isprintable() else " " for character in text[:_LONGEST_SHOWN])
    return shown + "..." * (len(text) > _LONGEST_SHOWN)
