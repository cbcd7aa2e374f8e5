"""Following a turn, and steering it between its steps."""

from collections.abc import Iterable


class Listener:
    """Hears of a turn as it goes, on any thread. Override what you need."""

    def text(self, piece: str) -> None:
        """The model has said this much more."""

    def tool_called(self, name: str, arguments: str) -> None:
        """The model asks for a tool, with this JSON text."""

    def tool_finished(self, name: str, output: str, failed: bool) -> None:
        """A tool's output is ready for the model."""

    def notice(self, message: str) -> None:
        """Something that a person watching should know, such as that the answer starts again."""

    def incoming(self) -> Iterable[str]:
        """Texts to add as user messages. Asked before each model call, and once more before the turn would end."""
        return ()

    def should_pause(self) -> bool:
        """Whether to end the turn here. Asked after each round of tool outputs has been saved."""
        return False
