"""Several journal entries seen as one change: from the state before the first to the state after the last."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from scouthost.access.policy import Access
from scouthost.base.digests import digest_file
from scouthost.base.errors import ParameterError
from scouthost.base.wording import name_some
from scouthost.changes.entries import JournalEntry, is_cache, notable
from scouthost.changes.steps import State, Step, reversal


class Span:
    """The net effect of some entries, which come newest first. It refuses paths that the caller may not write.

    Attributes:
        steps: One for each path.
    """

    def __init__(self, access: Access, entries: Sequence[JournalEntry]) -> None:
        self.steps: list[Step] = []
        self._access = access
        self._entries = entries
        self._copies: list[Path] = []
        self._numbers: dict[str, int] = {}
        # A file that was only moved has no copy. Its content is at its new path, or in a later entry's copy.
        self._by_digest: dict[str, Path] = {}
        guard = access.write_guard()
        for entry in reversed(entries):
            for step in entry.steps:
                guard(self.path_of(step), step.path)
                self._add(entry, step)
        for step in self.steps:
            if step.after and step.after.kind == "file":
                self._by_digest.setdefault(step.after.content, Path(self.path_of(step)))

    def __str__(self) -> str:
        newest, oldest = self._entries[0], self._entries[-1]
        if newest is oldest:
            return f"Change {newest.number} ({newest.description})"
        return f"The series of changes from {oldest.number} to {newest.number}"

    def reversal(self) -> tuple[list[Step], list[Step]]:
        """Return the steps that lead back from what is there now, and the steps whose path has changed since."""
        steps = [step for step in self.steps if self._is_restorable(step)]
        backward, changed = reversal(steps, self._access.root, self.earlier_content)
        # Running the tests again rewrites caches, which must not stand in the way of an undo.
        changed = [step for step in changed if not is_cache(step.path)]
        if not (backward or changed):
            # If all that it did was to make folders, and those are still there, then they have gained other files.
            made = [step for step in notable(steps) if step.before is None and step.is_of_folder]
            changed = [step for step in made if _holds_more_than_caches(self.path_of(step))]
        if not changed:
            for step in backward:
                if step.after and step.after.kind == "file" and step.after.content:
                    self._check_is_moved_content(step)
        return backward, changed

    def path_of(self, step: Step) -> str:
        return os.path.normpath(self._access.root / step.path)

    def earlier_content(self, step: Step) -> Path:
        """Return where the content of a step's earlier state lies. The step may be one of `steps`, or its reversal."""
        before, copy = self.steps[step.number].before, self._copies[step.number]
        if before and before.kind == "file" and before.content:
            return self._by_digest.get(before.content, copy)
        return copy

    def name_kept(self, steps: Sequence[Step]) -> str:
        """List the steps' paths, each with where its earlier content is kept."""
        names = []
        for step in steps:
            is_file = step.before is not None and step.before.kind == "file"
            place = f" (earlier content: {self._access.relative(self.earlier_content(step))})" if is_file else ""
            names.append(step.path + place)
        return name_some(names, 10)

    def _add(self, entry: JournalEntry, step: Step) -> None:
        copy = entry.folder / f"{step.number}.before"
        if (number := self._numbers.get(step.path)) is None:
            self._numbers[step.path] = len(self.steps)
            self.steps.append(step._replace(number=len(self.steps)))
            self._copies.append(copy)
            return
        so_far = self.steps[number]
        found = _with_digest(step.before, copy)
        # Each step must begin where the one before it ended, or where all began, as it does after an undo by hand.
        at_first = _with_digest(so_far.before, self._copies[number])
        is_continued = _is_same(found, so_far.after) or _is_same(found, at_first)
        if not is_continued and not is_cache(step.path):
            raise ParameterError(
                f"{self} was not undone, because {step.path} was also edited in some other way before change "
                f"{entry.number}. Go back only as far as that change, or merge by hand."
            )
        if found and found.kind == "file" and copy.is_file():
            self._by_digest[found.content] = copy
        # A mode that someone gave the file between two changes is theirs to keep.
        if so_far.before and found and so_far.before.kind == found.kind == "file" and not so_far.changes_mode:
            so_far = so_far._replace(before=so_far.before._replace(mode=found.mode))
        self.steps[number] = so_far._replace(after=step.after, in_place=so_far.in_place and step.in_place)

    def _is_restorable(self, step: Step) -> bool:
        """Raise if a file's copy is gone, unless the file is only a cache."""
        copy = self._copies[step.number]
        needs_copy = step.before is not None and step.before.kind == "file" and not step.before.content
        if not copy.is_symlink() and (copy.is_file() or not needs_copy):
            return True
        if is_cache(step.path):
            return False
        raise self._not_kept(step)

    def _check_is_moved_content(self, step: Step) -> None:
        content = self.earlier_content(step)
        if content.is_symlink() or not _is_same(_with_digest(State("file"), content), step.after):
            raise self._not_kept(step)

    def _not_kept(self, step: Step) -> ParameterError:
        return ParameterError(
            f"{self} cannot be undone: the earlier {step.path} is no longer kept. `scouthost undo --to NUMBER` may "
            "still go back to before an earlier change of it."
        )


def _holds_more_than_caches(folder: str) -> bool:
    return os.path.isdir(folder) and not all(map(is_cache, os.listdir(folder)))


def _with_digest(state: State | None, copy: Path) -> State | None:
    if state and state.kind == "file" and not state.content and copy.is_file():
        return state._replace(content=digest_file(copy))
    return state


def _is_same(one: State | None, other: State | None) -> bool:
    if one is None or other is None:
        return one is other
    return (one.kind, one.content) == (other.kind, other.content)
