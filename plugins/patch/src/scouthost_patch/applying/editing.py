"""Hunks applied to a file's lines. What they do not name stays: line endings, the byte order mark, the last newline."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from scouthost_patch.applying.indents import fit_indents
from scouthost_patch.applying.revision import Revision
from scouthost_patch.locating.placing import Placed, check_is_whole, place
from scouthost_patch.model import BOM, Hunk, Line, Refusal, quoted


def revise(
    before: list[str], hunks: Sequence[Hunk], path: str, warn: Callable[[str], None], *, has_changed: bool = False
) -> Revision:
    """Locate hunks in a file, and apply them. `has_changed` tells that the diff was made from another version."""
    editor = _Editor(before)
    for placed in place(hunks, editor.texts, path, warn, has_changed=has_changed):
        editor.apply(placed)
    return editor.finish()


def create(hunks: Sequence[Hunk], path: str, warn: Callable[[str], None]) -> Revision:
    """Return a new file's lines, as they are given."""
    for hunk in hunks:
        if old := next((line for line in hunk.old if line.text or line.tag == "-"), None):
            raise Refusal("malformed", f"{path} is new, yet {quoted(old.text)} is not added. Start each line with `+`.")
        check_is_whole(Placed(0, hunk, f"the new file {path}"), [], warn)
    lines = [line for hunk in hunks for line in hunk.lines]
    if unended := next((line for line in lines[:-1] if not line.ending), None):
        raise Refusal(
            "malformed", f"{quoted(unended.text)} is marked as the end of {path}, yet lines follow. Drop the marker."
        )
    revision = Revision([])
    for line in lines:
        revision.add(line.text + line.ending)
    return revision


def overwrite(before: list[str], content: Sequence[str], path: str) -> Revision:
    """Plain text in place of all of a file's lines."""
    editor = _Editor(before)
    present = set(editor.texts)
    for line in content:
        is_removal = line.startswith("-") and line[1:].strip() and line[1:] in present
        is_addition = line.startswith("+") and line[1:2] not in "+ " and bool(before)
        if (is_removal or is_addition) and line not in present:
            raise Refusal(
                "ambiguous",
                f"the text for {path} may be a hunk, for it holds {quoted(line)}. If it is, put `@@` above it. "
                "If it is the whole file, use write.",
            )
    lines = [Line("-", text, "\n") for text in editor.texts] + [Line("+", text, "\n") for text in content]
    editor.apply(Placed(0, Hunk(lines), path))
    return editor.finish()


class _Editor:
    """Edits lines that all have an ending and none a byte order mark; `finish` sees to the two ends of the file."""

    def __init__(self, before: list[str]) -> None:
        self._has_bom = bool(before) and before[0].startswith(BOM)
        # An empty file may still have a byte order mark, which is no line.
        self._lines = [] if before == [BOM] else list(before)
        self._has_last_newline = not self._lines or self._lines[-1].endswith("\n")
        if self._lines:
            self._lines[0] = self._lines[0].removeprefix(BOM)
        if not self._has_last_newline:
            self._lines[-1] += self._ending_at(len(before) - 2)
        self.texts = [_without_ending(line) for line in self._lines]
        self._revision = Revision(before, self._lines)

    def apply(self, placed: Placed) -> None:
        revision, at = self._revision, placed.start
        placed = self._take_ends(placed)
        fit = fit_indents(placed, self.texts)
        states_endings = self._states_endings(placed)
        for line in placed.hunk.lines:
            if line.tag == " ":
                at += 1
                continue
            revision.keep_until(at)
            if line.tag == "-":
                revision.drop()
                at += 1
            else:
                neighbour = at - 1 if at > placed.start or not placed.hunk.old else at
                revision.add(fit(line.text) + ((states_endings and line.ending) or self._ending_at(neighbour)))

    def finish(self) -> Revision:
        revision = self._revision
        revision.keep_until(len(self._lines))
        after = revision.after
        if after and self._has_bom:
            after[0] = BOM + after[0]
        if after and not self._has_last_newline:
            after[-1] = _without_ending(after[-1])
        return revision

    def _take_ends(self, placed: Placed) -> Placed:
        """Follow a hunk whose two sides differ in the last newline or the byte order mark, and drop its mark."""
        hunk = placed.hunk
        old_ended, new_ended = (all(line.ending for line in side) for side in (hunk.old, hunk.new))
        if old_ended != new_ended:
            self._has_last_newline = new_ended
        marked = [side[0] for side in (hunk.old, hunk.new) if side and side[0].text.startswith(BOM)]
        if placed.start or not marked:
            return placed
        if len(marked) == 1 and marked[0].tag != " ":
            self._has_bom = marked[0].tag == "+"
        lines = [line._replace(text=line.text[1:]) if line in marked else line for line in hunk.lines]
        return placed._replace(hunk=replace(hunk, lines=lines))

    def _ending_at(self, at: int) -> str:
        return "\r\n" if self._lines and self._lines[max(at, 0)].endswith("\r\n") else "\n"

    def _states_endings(self, placed: Placed) -> bool:
        """Return whether a hunk spells out carriage returns, and has those of the file right."""
        old = placed.hunk.old
        if not any(line.ending == "\r\n" for line in placed.hunk.lines):
            return False
        if not old:
            return not self._lines
        return all(line.ending in ("", self._ending_at(at)) for at, line in enumerate(old, placed.start))


def _without_ending(line: str) -> str:
    return line[:-2] if line.endswith("\r\n") else line.removesuffix("\n")
