"""An entry of the journal, as it is read from its `plan.json`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from scouthost.base.errors import ParameterError
from scouthost.base.fields import parse_fields
from scouthost.changes.steps import Step

FORMAT = 1

_CACHES = frozenset(("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"))


class JournalEntry(NamedTuple):
    """One change that was made.

    Attributes:
        number: Later changes have higher ones. It is 0 for an interrupted change, which never got one.
        time: When, in seconds since the epoch.
        description: What it was.
        job: The job that made it.
        paths: The files and links that it touched; or, if there are none, the folders.
        undoes: The number of the change that it took back, if it is an undo.
        folder: Where its earlier content is kept.
        steps: What became of each path.
        passed_over: If it is an undo, the other changes that it took back, or found taken back by hand.
        is_redo: Whether the change that it took back was an undo.
        lost: What a command changed that cannot come back.
        joined: Earlier changes that a plain `undo` takes back together with this one.
        seal: Ties an unfinished change to its folder on this disk.
    """

    number: int
    time: float
    description: str
    job: str | None
    paths: list[str]
    undoes: int | None
    folder: Path
    steps: Sequence[Step]
    passed_over: Sequence[int] = ()
    is_redo: bool = False
    lost: Sequence[str] = ()
    joined: Sequence[int] = ()
    seal: list[int] | None = None


def read_entry(folder: Path, number: int) -> JournalEntry | None:
    """Return the entry in a folder, or None if it has no whole plan."""
    try:
        plan = json.loads((folder / "plan.json").read_bytes())
    except (OSError, ValueError):
        return None
    if not isinstance(plan, dict) or plan.get("format") != FORMAT:
        raise ParameterError(f"{folder} was written by a newer scouthost. Upgrade it, or remove that folder.")
    steps = [Step.from_json(step) for step in plan["steps"]]
    paths = [step.path for step in notable(steps) or ([] if plan.get("lost") else steps)]
    return parse_fields(JournalEntry, plan | {"number": number, "folder": folder, "steps": steps, "paths": paths})


def notable(steps: Sequence[Step]) -> list[Step]:
    """Return the steps that a person would name: those of files and links, or else of folders, but none of caches."""
    steps = [step for step in steps if not is_cache(step.path)]
    return [step for step in steps if not step.is_of_folder] or steps


def is_cache(path: str) -> bool:
    """Return whether a path belongs to a cache that git or Python's tools rewrite whenever they run."""
    return not _CACHES.isdisjoint(path.split("/")) or f"/{path}".endswith("/.git/index")
