"""The places that one hunk may mean, judged by its lines, its anchors and its line number."""

from bisect import bisect_left
from collections.abc import Sequence

from scouthost_patch.locating import explaining
from scouthost_patch.locating.anchors import Anchors
from scouthost_patch.locating.index import EXACT, LOOSEST, TRAILING_SPACE, LineIndex
from scouthost_patch.model import BOM, Hunk, Refusal, quoted


class Search:
    """The search for one hunk. `label` names the hunk in messages."""

    def __init__(self, hunk: Hunk, label: str, index: LineIndex, anchors: Anchors) -> None:
        self.hunk = hunk
        self.label = label
        self._index = index
        self._anchors = anchors
        self._old = [line.text.removeprefix(BOM) for line in hunk.old]
        self._new = [line.text.removeprefix(BOM) for line in hunk.new]

    def candidates(self, numbered: Sequence[int]) -> Sequence[int]:
        """Return where the hunk may start: at least one place.

        `numbered` is where its line number puts it, if anywhere.
        """
        exact = [start for start in numbered if self._index.holds(self._old, start, EXACT)]
        # A number and context that agree outweigh a heading, whose function may have been renamed since.
        if exact and self.hunk.has_context and not self.hunk.ends_file:
            return exact
        self._check_anchors_exist()
        if self.hunk.ends_file:
            return [self._at_end()]
        if not self._old:
            return self._for_insertion(numbered)
        if starts := self._under_heading(exact):
            return starts
        if numbered:
            self._check_not_applied_at(numbered)
        starts_found, drift = self._index.best(self._old)
        if not starts_found:
            raise self._missing()
        if drift and self.hunk.has("+"):
            self._check_result_is_not_closer(starts_found, drift)
        if self._rests_on_heading:
            if starts := self._under_heading(starts_found):
                return starts
            raise self._outside_block(starts_found)
        # After line numbers, the text is only what diff took for a heading. Context that fits once outweighs it.
        if self.hunk.anchors and not (self.hunk.numbers and len(starts_found) == 1):
            return self._below_anchors(starts_found)
        if drifted := [start for start in numbered if self._index.holds(self._old, start)]:
            # The line number chooses among the closest matches, but does not outweigh a closer one elsewhere.
            is_among_closest = _any_within(starts_found, drifted[0], drifted[0])
            return drifted if is_among_closest else sorted({*drifted, *starts_found})
        return starts_found

    def check_not_repeated(self, start: int) -> None:
        """Refuse an insertion whose lines are there already: its old lines match after it as well as before."""
        growth = len(self._new) - len(self._old)
        if growth <= 0:
            return
        if self._old:
            covering = _any_within(self._index.find(self._new, TRAILING_SPACE), start - growth, start)
        else:
            covering = self._index.holds(self._new, start - growth if self.hunk.ends_file else start, TRAILING_SPACE)
        if covering:
            raise explaining.already_applied(self.label, start)

    def _check_anchors_exist(self) -> None:
        if self._anchors.exist(self.hunk.anchors):
            return
        # A hunk that changes the very line that it names leaves no such line.
        is_gone = self._old and not self._index.find(self._old)
        if is_gone and self.hunk.has("+") and (results := self._index.find(self._new)):
            raise explaining.already_applied(self.label, results[0])
        raise Refusal(
            "absent",
            f"no line is {self._anchor}, which {self.label} names. Copy a line of the file after `@@`, or leave that "
            "text out.",
        )

    @property
    def _rests_on_heading(self) -> bool:
        """Whether the heading is all that can bear out the line number, as in a diff made with `-U0`."""
        return bool(self.hunk.numbers and self.hunk.anchors) and not self.hunk.has_context

    def _under_heading(self, starts: Sequence[int]) -> Sequence[int]:
        if not self._rests_on_heading:
            return starts
        return [start for start in starts if self._anchors.is_heading_of(self.hunk.anchors, start)]

    def _at_end(self) -> int:
        start = len(self._index) - len(self._old)
        if self._index.holds(self._old, start):
            return start
        if self._new and self._index.holds(self._new, len(self._index) - len(self._new)):
            raise explaining.already_applied(self.label, len(self._index) - len(self._new))
        if elsewhere := self._index.find(self._old):
            raise Refusal(
                "absent",
                f"{self.label} is marked as the end of the file, but its lines are at line {elsewhere[-1] + 1} of "
                f"{len(self._index)}. Drop the marker, or show the last lines.",
            )
        raise self._missing()

    def _for_insertion(self, numbered: Sequence[int]) -> Sequence[int]:
        if not self._index.lines:
            return [0]
        if len(numbered) == 1 and numbered[0] <= len(self._index) and self._under_heading(numbered):
            self._check_not_applied_at(numbered)
            return numbered
        if self.hunk.anchors and not self.hunk.numbers:
            if lines := self._anchors.resolve(self.hunk.anchors):
                return [line + 1 for line in lines]
            raise Refusal("absent", f"no line is {self._anchor}, which {self.label} names. Copy a line of the file.")
        if self.hunk.numbers:
            raise Refusal(
                "ambiguous",
                f"{self.label} only adds lines, and its line number cannot be trusted: the file is not as the diff "
                "expects. Show an unchanged line beside them, as `git diff` does without `-U0`.",
            )
        raise Refusal(
            "ambiguous",
            f"{self.label} only adds lines, and nothing sure says where among the file's {len(self._index)}. "
            "Show an unchanged line beside them, or end the hunk with `*** End of File` to append.",
        )

    def _below_anchors(self, starts: Sequence[int]) -> Sequence[int]:
        """Return the first match in the block of each line that the anchors name."""
        lines = self._anchors.resolve(self.hunk.anchors)
        firsts = {line: self._first_in_block(self._old, line) for line in lines}
        if found := sorted({start for start in firsts.values() if start is not None}):
            if len(lines) == 1:
                self._check_not_applied_below(lines[0], found[0])
            return found
        if lines:
            self._check_not_applied_below(lines[0], None)
        # A hunk whose context shows it to be outside the block may lie further down, or end right above its anchor,
        # as a decorator does.
        if len(starts) == 1 and self.hunk.has_context and lines:
            end = starts[0] + len(self._old)
            if end >= lines[0] and self._anchors.is_left_by(lines[0], self._index.lines[starts[0] : end]):
                return starts
        raise self._outside_block(starts)

    def _outside_block(self, starts: Sequence[int]) -> Refusal:
        return Refusal(
            "absent",
            f"{self.label} is not in the block of {self._anchor}, though its lines are at line {starts[0] + 1}. "
            "Correct the text after `@@`, or copy the lines of the block as they are now.",
        )

    def _first_in_block(self, run: Sequence[str], line: int) -> int | None:
        """Return where a run of lines first matches in the block that a line opens.

        A hunk may repeat its anchor as context, so a match may start above the anchor's line.
        """
        end = self._anchors.end_of(line)
        for drift in (EXACT, LOOSEST):
            starts = self._index.find(run, drift)
            at = bisect_left(starts, line - len(run) + 1)
            if at < len(starts) and starts[at] < end:
                return starts[at]
        return None

    def _check_result_is_not_closer(self, starts: Sequence[int], drift: int) -> None:
        """Old lines that match only loosely may be the hunk's own result, as when it changes white space."""
        result = self._index.best(self._new)
        if result.drift < drift and (self.hunk.has(" ") or result.starts == starts):
            raise explaining.already_applied(self.label, result.starts[0])

    def _check_not_applied_below(self, line: int, start: int | None) -> None:
        """Sent twice, an anchored hunk must not move on to the next lines that look the same."""
        result = self._first_in_block(self._new, line) if self.hunk.has("+") else None
        if result is not None and (start is None or result + len(self._new) <= start):
            raise explaining.already_applied(self.label, result)

    def _check_not_applied_at(self, numbered: Sequence[int]) -> None:
        assert self.hunk.numbers
        for start in (*numbered, self.hunk.numbers.new_start):
            is_result = self._new and self._index.holds(self._new, start, EXACT)
            if is_result and not (self._old and not self.hunk.has("+") and self._index.holds(self._old, start)):
                raise explaining.already_applied(self.label, start)

    def _missing(self) -> Refusal:
        # Context on one side of a removal is there whether or not the removal took place.
        is_telling = self.hunk.has("+") or self.hunk.lines[0].tag == self.hunk.lines[-1].tag == " "
        if is_telling and (results := self._index.best(self._new).starts):
            return explaining.already_applied(self.label, results[0])
        near = self.hunk.numbers.old_start if self.hunk.numbers else 0
        return explaining.absent(self.label, self._old, self._index, near)

    @property
    def _anchor(self) -> str:
        return " then ".join(map(quoted, self.hunk.anchors))


def _any_within(starts: Sequence[int], low: int, high: int) -> bool:
    at = bisect_left(starts, low)
    return at < len(starts) and starts[at] <= high
