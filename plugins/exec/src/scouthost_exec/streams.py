"""A command's stdout or stderr: its two ends in memory, and a log file for whatever the result leaves out."""

from collections.abc import Iterator
from pathlib import Path

from scouthost import Capture
from scouthost_exec.condensing import cap_stdout, condense_stderr
from scouthost_exec.terminal import as_on_terminal

_BLOCK = 1 << 20


class Stream(Capture):
    """The log exists from the start, so that the sandbox can keep a command from putting a link in its place."""

    def __init__(self, log: Path) -> None:
        super().__init__(spill=lambda: log)
        self.log = log
        self._line_ends = 0
        self._has_open_line = False
        log.touch()

    @property
    def lines(self) -> int:
        return self._line_ends + self._has_open_line

    def feed(self, chunk: bytes) -> None:
        super().feed(chunk)
        self._line_ends += chunk.count(b"\n")
        self._has_open_line = not chunk.endswith(b"\n")

    def as_stdout(self, *, has_failed: bool) -> str:
        """Return it as a terminal would show it, shortened as data."""
        text, lines = self._shown()
        return cap_stdout(text, lines, (self._blocks() if self.dropped else [text]) if has_failed else ())

    def as_stderr(self) -> str:
        """Return it as a terminal would show it, shortened as messages."""
        text, lines = self._shown()
        return condense_stderr(text, self._blocks() if self.dropped else None, lines)

    def _shown(self) -> tuple[str, int]:
        """Return the text and how many lines the whole stream would take, of which some may have been redrawn."""
        printed = self.text()
        shown = as_on_terminal(printed)
        return shown, self.lines - printed.count("\n") + shown.count("\n")

    def _blocks(self) -> Iterator[str]:
        """The log, in pieces that end with a line unless that is very long."""
        with self.log.open("rb") as file:
            while block := file.read(_BLOCK) + file.readline(_BLOCK):
                yield block.decode(errors="replace")

    def keep_unless_shown(self, shown: str) -> bool:
        """Keep the log if the result does not hold the stream byte for byte, and say whether it was kept."""
        if self.file:
            return True
        if is_kept := shown.encode() != self.data():
            self.log.write_bytes(self.data())
        else:
            self.log.unlink(missing_ok=True)
        return is_kept
