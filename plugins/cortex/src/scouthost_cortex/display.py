"""The shapes that results share: rows, pages and capped text."""

from collections.abc import Sequence
from typing import TypeVar

from scouthost import ParameterError

MAX_CHARACTERS = 50_000

T = TypeVar("T")

_ESCAPES = {ord("\t"): "\\t", ord("\n"): "\\n", ord("\r"): "\\r"}


class Page:
    def __init__(self, offset: int, limit: int) -> None:
        if offset < 0:
            raise ParameterError("offset cannot be negative. Give 0 for the first page.")
        self._start = offset
        self._end = offset + (limit if limit > 0 else 50)

    def of(self, items: Sequence[T]) -> Sequence[T]:
        return items[self._start : self._end]

    def footer(self, total: int) -> list[str]:
        return [f"more: next_offset={self._end}"] if self._end < total else []


def row(*cells: object) -> str:
    """Cells with tabs between them. No cell can pass for two, or for another row."""
    return "\t".join(str(cell).translate(_ESCAPES) for cell in cells).encode(errors="backslashreplace").decode()


def capped(text: str) -> str:
    return text if len(text) <= MAX_CHARACTERS else f"{text[:MAX_CHARACTERS]}\n[truncated at {MAX_CHARACTERS} chars]"


def is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True


def as_text(name: str, content: bytes) -> str:
    if b"\0" in content and not is_utf8(content):
        raise ParameterError(f"{name} is binary, or text in UTF-16. Open it with its own program, or save it as UTF-8.")
    return content.decode("utf-8-sig", errors="replace")
