"""A command's stdout or stderr: its two ends in memory, and a log file for whatever the result leaves out."""

from collections.abc import Iterator
from pathlib import Path

from scouthost import Capture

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

    def blocks(self) -> Iterator[str]:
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
