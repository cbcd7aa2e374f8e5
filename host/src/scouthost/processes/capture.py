"""Keeping a stream's start and end, in constant memory."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO


class Capture:
    """The output of a child process.

    Args:
        head: How many bytes to keep from the start.
        tail: How many to keep from the end.
        spill: Called for a file to hold the stream, once it outgrows head and tail.
        spill_limit: The most bytes that the file takes from the start; the tail is added when the stream ends.

    Attributes:
        size: How many bytes have arrived.
        file: Where the stream was spilled, if it was.
    """

    def __init__(
        self,
        head: int = 512 * 1024,
        tail: int = 512 * 1024,
        spill: Callable[[], Path] | None = None,
        spill_limit: int = 64 * 1024 * 1024,
    ) -> None:
        self.size = 0
        self.file: Path | None = None
        self._limits = head, tail
        self._head = bytearray()
        self._tail = bytearray()
        self._spill = spill
        self._spill_limit = max(spill_limit, head + tail)
        self._spilled = 0
        self._writer: BinaryIO | None = None

    @property
    def dropped(self) -> int:
        """How many bytes `data` leaves out."""
        return max(0, self.size - sum(self._limits))

    def feed(self, chunk: bytes) -> None:
        head, tail = self._limits
        if self._spill and self.file is None and self.size + len(chunk) > head + tail:
            self.file = self._spill()
            self._writer = self.file.open("wb")
            self._spilled = self._writer.write(self._head + self._tail)
        if self._writer and self._spilled < self._spill_limit:
            self._spilled += self._writer.write(chunk[: self._spill_limit - self._spilled])
        self.size += len(chunk)
        room = head - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[: max(0, len(self._tail) - tail)]

    def close(self) -> None:
        if writer := self._writer:
            self._writer = None
            rest = min(self.size - self._spilled, len(self._tail))
            with writer:
                writer.write(_gap(self.size - self._spilled - rest) + self._tail[len(self._tail) - rest :])

    def data(self) -> bytes:
        """Return what was kept, with a marker where bytes were dropped."""
        return bytes(self._head + _gap(self.dropped) + self._tail)

    def text(self) -> str:
        return self.data().decode(errors="replace")


def _gap(size: int) -> bytes:
    return f"\n... [{size} bytes dropped] ...\n".encode() if size else b""
