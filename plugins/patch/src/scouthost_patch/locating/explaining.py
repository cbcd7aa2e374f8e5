"""The refusals of hunks, each with the lines that let its author correct it."""

import difflib
from collections import Counter
from collections.abc import Sequence

from scouthost import name_some
from scouthost_patch.locating.index import LineIndex, loosest
from scouthost_patch.model import Refusal, quoted

_MOST_PLACES = 10
_MOST_COMPARED = 20_000


def ambiguous(hunk: str, starts: Sequence[int]) -> Refusal:
    lines = name_some((start + 1 for start in starts), _MOST_PLACES)
    return Refusal(
        "ambiguous",
        f"{hunk} fits at lines {lines}. Add unchanged lines that only one place has, name a line above it "
        "after `@@`, or give its exact line number.",
    )


def already_applied(hunk: str, start: int) -> Refusal:
    return Refusal(
        "already applied",
        f"the file has the result of {hunk} at line {start + 1}. Leave the hunk out. If you do mean to make this "
        "change again, show the present lines on both sides of it.",
    )


def absent(hunk: str, old: Sequence[str], index: LineIndex, near: int) -> Refusal:
    """Show the place that is most like the hunk's old lines, and the first line in which it differs."""
    if len(index) == 1 and "\r" in index.lines[0]:
        return Refusal("unsupported", f"{hunk} meets lines that end in a lone carriage return. Convert them to LF.")
    start = _nearest(old, index, near)
    if start is None:
        return Refusal("absent", f"{hunk} expects {quoted(old[0])}, and no line is like it. Read the file again.")
    differing = next((at for at, line in enumerate(old, start) if not index.holds([line], at)), start)
    is_inside = 0 <= differing < len(index)
    found = f"line {differing + 1} is {quoted(index.lines[differing])}" if is_inside else "the file has no line there"
    shown = range(max(differing - 3, 0), min(differing + 4, len(index)))
    excerpt = "".join(f"\n{at + 1}: {index.lines[at][:160]}" for at in shown)
    return Refusal(
        "absent",
        f"{hunk} is not in the file. Where it fits best it expects {quoted(old[differing - start])}, but {found}. "
        f"Copy the lines as they are now. The nearest are:{excerpt}",
    )


def _nearest(old: Sequence[str], index: LineIndex, near: int) -> int | None:
    votes: Counter[int] = Counter()
    for offset, line in enumerate(old[:200]):
        if line.strip():
            votes.update(at - offset for at in index.find([line])[:1000])
    if votes:
        return max(votes, key=lambda start: (votes[start], -abs(start - near)))
    offset = max(range(len(old)), key=lambda at: len(old[at]))
    first = max(near - _MOST_COMPARED // 2, 0)
    lines = [loosest(line[:160]) for line in index.lines[first : first + _MOST_COMPARED]]
    close = difflib.get_close_matches(loosest(old[offset][:160]), set(lines), n=1)
    return first + lines.index(close[0]) - offset if close else None
