"""A file's new lines, and the diff that they come to."""

from collections.abc import Iterator
from typing import NamedTuple

_CONTEXT = 3


def split_lines(text: str) -> list[str]:
    """Lines with their endings. Only a line feed ends a line."""
    *ended, last = text.split("\n")
    return [f"{line}\n" for line in ended] + ([last] if last else [])


class Span(NamedTuple):
    """Old lines, and the new lines that take their place."""

    old: range
    new: range


class Revision:
    """A file's next content, built from top to bottom. It knows each line's origin, so its diff needs no search."""

    def __init__(self, before: list[str], as_kept: list[str] | None = None) -> None:
        """`as_kept` gives the form in which each line is carried over, if that is not as it stands."""
        self.before = before
        self._as_kept = as_kept or before
        self.after: list[str] = []
        self.position = 0
        self._origins: list[int | None] = []

    def keep_until(self, end: int) -> None:
        self.after += self._as_kept[self.position : end]
        self._origins += range(self.position, end)
        self.position = max(self.position, end)

    def drop(self, count: int = 1) -> None:
        self.position += count

    def add(self, line: str) -> None:
        self.after.append(line)
        self._origins.append(None)

    @property
    def content(self) -> bytes:
        return "".join(self.after).encode(errors="surrogateescape")

    def spans(self) -> list[Span]:
        """Return what changed. A kept line counts too if its ending or its byte order mark did."""
        kept = [(o, n) for n, o in enumerate(self._origins) if o is not None and self.before[o] == self.after[n]]
        spans, old, new = [], 0, 0
        for next_old, next_new in (*kept, (len(self.before), len(self.after))):
            if next_old > old or next_new > new:
                spans.append(Span(range(old, next_old), range(new, next_new)))
            old, new = next_old + 1, next_new + 1
        return spans

    def hunks(self, spans: list[Span]) -> Iterator[str]:
        """Yield the lines of the unified diff, without its file headers."""
        groups: list[list[Span]] = []
        for span in spans:
            if not groups or span.old.start - groups[-1][-1].old.stop > 2 * _CONTEXT:
                groups.append([])
            groups[-1].append(span)
        for group in groups:
            first, last = group[0], group[-1]
            above, below = min(first.old.start, _CONTEXT), min(len(self.before) - last.old.stop, _CONTEXT)
            old = range(first.old.start - above, last.old.stop + below)
            new = range(first.new.start - above, last.new.stop + below)
            yield f"@@ -{old.start + bool(old)},{len(old)} +{new.start + bool(new)},{len(new)} @@\n"
            position = old.start
            for span in group:
                yield from _tagged(" ", self.before[position : span.old.start])
                yield from _tagged("-", self.before[span.old.start : span.old.stop])
                yield from _tagged("+", self.after[span.new.start : span.new.stop])
                position = span.old.stop
            yield from _tagged(" ", self.before[position : old.stop])


def _tagged(tag: str, lines: list[str]) -> Iterator[str]:
    return (tag + line if line.endswith("\n") else f"{tag}{line}\n\\ No newline at end of file\n" for line in lines)
