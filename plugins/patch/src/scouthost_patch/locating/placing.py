"""One place for each hunk of a file, or a refusal."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from scouthost_patch.locating import explaining
from scouthost_patch.locating.anchors import Anchors
from scouthost_patch.locating.candidates import Search
from scouthost_patch.locating.index import LineIndex, has_other_cells
from scouthost_patch.model import Hunk, Refusal, quoted


class Placed(NamedTuple):
    start: int
    hunk: Hunk
    label: str


def place(
    hunks: Sequence[Hunk], lines: list[str], path: str, warn: Callable[[str], None], *, has_changed: bool
) -> list[Placed]:
    """Locate hunks in a file's lines, and return them in the file's order.

    `has_changed` tells that the diff was made from another version of the file, whose line numbers may differ.
    """
    index = LineIndex(lines)
    anchors = Anchors(index)
    searches = [Search(hunk, f"hunk {count} of {path}", index, anchors) for count, hunk in enumerate(hunks, 1)]
    candidates = _candidates(searches, has_shifted=has_changed)
    lacks_context = not all(hunk.has_context for hunk in hunks)
    if lacks_context and not has_changed and any(map(_is_off_its_number, hunks, candidates)):
        candidates = _candidates(searches, has_shifted=True)
    candidates = _narrowed_by_order(hunks, candidates)
    placed = []
    for search, starts in zip(searches, candidates, strict=True):
        if len(starts) > 1:
            raise explaining.ambiguous(search.label, starts)
        search.check_not_repeated(starts[0])
        placed.append(Placed(starts[0], search.hunk, search.label))
        _check_cells(placed[-1], lines)
        check_is_whole(placed[-1], lines, warn)
    placed.sort(key=lambda placement: (placement.start, placement.hunk.reach))
    for first, second in pairwise(placed):
        if second.start < first.start + first.hunk.reach:
            raise Refusal("conflict", f"{first.label} and {second.label} share line {second.start + 1}. Join them.")
    return placed


def check_is_whole(placed: Placed, lines: list[str], warn: Callable[[str], None]) -> None:
    """Tell wrong counts from a patch that was cut, where the text ends in a hunk that is shorter than it says."""
    hunk = placed.hunk
    old, new = hunk.shortfall
    end = placed.start + len(hunk.old)
    rest = lines[end : end + old]
    lost_only_blank_lines = old == new and not any(map(str.strip, rest))
    # If the file is too short for the count, the count is at fault.
    if not hunk.ends_text or lost_only_blank_lines or len(rest) < old:
        return
    if hunk.lines[-1].tag != " ":
        raise Refusal(
            "cut off",
            f"the patch ends amid the changes of {placed.label}, {max(old, new)} lines short of what its `@@` counts. "
            "Send it again whole. If it is whole, correct the counts or write a bare `@@`.",
        )
    warn(f"The patch ends in {placed.label}, which has fewer lines than its `@@` counts. Check that none were lost.")


def _is_off_its_number(hunk: Hunk, starts: Sequence[int]) -> bool:
    return hunk.numbers is not None and hunk.numbers.old_start not in starts


def _candidates(searches: Sequence[Search], *, has_shifted: bool) -> list[Sequence[int]]:
    """Find the places that each hunk may mean.

    A line number counts as it stands, or moved as far as the hunk before was. It does not count if hunks share it,
    for then it is made up; nor for a hunk without context in a file whose lines have shifted.
    """
    uses = Counter(
        (numbers.old_start, not numbers.old_count) for search in searches if (numbers := search.hunk.numbers)
    )
    candidates, shift = [], 0
    for search in searches:
        numbers = search.hunk.numbers
        if numbers and uses[numbers.old_start, not numbers.old_count] == 1:
            is_outdated = has_shifted and not search.hunk.has_context
            numbered = [] if is_outdated else sorted({numbers.old_start, max(numbers.old_start + shift, 0)})
            starts = search.candidates(numbered)
            shift = starts[0] - numbers.old_start if len(starts) == 1 else shift
        else:
            starts = search.candidates(())
        candidates.append(starts)
    return candidates


def _narrowed_by_order(hunks: Sequence[Hunk], candidates: list[Sequence[int]]) -> list[Sequence[int]]:
    """Keep the places at which the hunks follow one another as they do in the patch, if there are such."""
    firsts, floor = [], 0
    for hunk, starts in zip(hunks, candidates, strict=True):
        firsts.append(bisect_left(starts, floor))
        if firsts[-1] == len(starts):
            return candidates
        floor = starts[firsts[-1]] + hunk.reach
    lasts, ceiling = [], candidates[-1][-1] + hunks[-1].reach
    for hunk, starts in zip(reversed(hunks), reversed(candidates), strict=True):
        lasts.append(bisect_right(starts, ceiling - hunk.reach) - 1)
        ceiling = starts[lasts[-1]]
    narrowed: list[Sequence[int]] = []
    for starts, first, last in zip(candidates, firsts, reversed(lasts), strict=True):
        narrowed.append(starts[first : last + 1])
        if last > first:
            # The patch is refused at this hunk, so the long lists of the others need no copying.
            return narrowed + candidates[len(narrowed) :]
    return narrowed


def _check_cells(placed: Placed, lines: list[str]) -> None:
    for at, line in enumerate(placed.hunk.old, placed.start):
        if line.text != lines[at] and has_other_cells(line.text, lines[at]):
            raise Refusal(
                "absent",
                f"{placed.label} expects {quoted(line.text)}, but line {at + 1} is {quoted(lines[at])}. "
                "Copy it with its tabs.",
            )
