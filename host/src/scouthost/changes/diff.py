"""Showing a journaled change as a unified diff."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from scouthost.base.wording import printable
from scouthost.changes.entries import JournalEntry, notable
from scouthost.changes.steps import State, Step, holds

if TYPE_CHECKING:
    from scouthost.host import Host

# difflib's time can grow with the square of a file's length.
_LARGEST_COMPARED = 1024 * 1024


def diff_lines(host: Host, entry: JournalEntry) -> Iterator[str]:
    """Yield the lines of a change's diff, without their ends. What cannot be shown as lines gets one that says why."""
    moved_to = {step.after.content: step.path for step in entry.steps if step.after and step.after.kind == "file"}
    for step in notable(entry.steps):
        before, after, name = step.before, step.after, printable(step.path)
        if before and after and step.changes_mode:
            yield f"{name}: mode {before.mode:o} became {after.mode:o}"
        if before and before.kind == "file" and before.content in moved_to:
            if after and after.content == before.content:
                continue
            yield f"{name}: moved to {printable(moved_to[before.content])}"
            if after is None:
                continue
            before, step = None, step._replace(before=None)  # what took its place is shown as new

        if any(state and state.kind != "file" for state in (before, after)):
            if not step.changes_mode:
                yield f"{name}: {_describe(before)} became {_describe(after)}"
        elif not host.access.may_read(step.path):
            yield f"{name}: outside the folders that may be read"
        else:
            old = _lines_of(entry.folder / f"{step.number}.before") if before else []
            new = _lines_of(_later_content(host, entry, step)) if after else []
            yield from _compare(step, old, new)
    for path in entry.lost:
        yield f"{printable(path)}: changed, but its earlier state was not kept"


def _compare(step: Step, old: list[str] | None, new: list[str] | None) -> Iterator[str]:
    name = printable(step.path)
    if old is None or new is None or (old == new and not step.changes_mode):
        yield f"{name}: {_describe(step.before)} became {_describe(step.after)} (empty, binary, large or edited since)"
        return
    old_name = f"a/{name}" if step.before else "/dev/null"
    new_name = f"b/{name}" if step.after else "/dev/null"
    for line in difflib.unified_diff(old, new, old_name, new_name):
        yield "\t".join(map(printable, line.removesuffix("\n").split("\t")))  # tabs are harmless, and stay
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"


def _later_content(host: Host, entry: JournalEntry, step: Step) -> Path | None:
    """Find what a step wrote. The journal keeps only what changes replace, so it is the file or a later step's copy."""
    if holds(host.root / step.path, step.after):
        return host.root / step.path
    for number in sorted(number for number in host.journal.numbers() if number > entry.number):
        later = host.journal.entry(number)
        for other in later.steps:
            if other.path == step.path and holds(copy := later.folder.resolve() / f"{other.number}.before", step.after):
                return copy
    return None


def _lines_of(file: Path | None) -> list[str] | None:
    if file is None or file.is_symlink() or not file.is_file() or file.stat().st_size > _LARGEST_COMPARED:
        return None
    with file.open(encoding="utf-8", errors="replace", newline="\n") as opened:
        lines = opened.readlines()
    return None if any("\0" in line for line in lines) else lines


def _describe(state: State | None) -> str:
    if state is None:
        return "nothing"
    return f"a link to {printable(state.content)}" if state.kind == "link" else f"a {state.kind}"
