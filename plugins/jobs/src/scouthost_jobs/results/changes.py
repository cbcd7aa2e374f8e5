"""Comparing a recipe with the files as they are now."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Literal, NamedTuple

from scouthost import name_some
from scouthost_jobs.results.conventions import is_script
from scouthost_jobs.results.lineage import OUT_OF_REACH, Lineage
from scouthost_jobs.results.recipes import MISSING, Recipe, Step, Version, path_in


class Change(NamedTuple):
    """Something that is no longer as a step found it."""

    subject: str
    what: Literal["has changed", "has appeared", "is gone"]

    def __str__(self) -> str:
        return f"{self.subject} {self.what}"

    def as_predicate(self, verb: str) -> str:
        """Return it as it ends a sentence about a result, such as `read raw.csv, which has changed`."""
        if self.what == "has appeared":
            return f"was made before {self.subject} appeared"
        return f"{verb} {self.subject}, which {self.what}"


def root_causes(recipe: Recipe, lineage: Lineage) -> list[Change]:
    """Return the sources that have changed; or, if none has, the files between them and the result that have."""
    changes = [change for _, change in changed_sources(recipe, lineage)]
    return changes or list(_changed_intermediates(recipe, lineage))


def changed_sources(recipe: Recipe, lineage: Lineage) -> Iterator[tuple[Step, Change]]:
    """Yield each step that read something which no earlier step made and which has changed, with what that is."""
    made: set[Version] = set()
    for step in recipe.steps:
        for fact, then in step.reads.items():
            if (path_in(fact), then) in made:
                continue
            now = lineage.state(fact, then)
            if now in (then, OUT_OF_REACH):
                continue
            if fact.startswith("matches "):
                change = _changed_matches(recipe, step, path_in(fact), then, now, lineage)
            else:
                change = _changed_fact(recipe, fact, then, now)
            if change:
                yield step, change
        made.update((path, digest) for path, digest in step.writes.items() if digest)


def blind_spot(recipe: Recipe, lineage: Lineage) -> str | None:
    """Return why a change behind a recipe could go unnoticed, if one could."""
    for step in recipe.steps:
        if step.is_blind and step.one_off:
            return f"`{step.label()}` cannot be repeated: {step.one_off}"
        if step.is_blind:
            return f"it is not known all that `{step.label()}` read"
        for phrase in step.unpinned:
            if phrase.startswith("/tmp/"):
                return f"`{step.label()}` read {phrase}, and nothing in /tmp is followed. Keep that in the project"
        for fact, then in step.reads.items():
            if lineage.state(fact, then) == OUT_OF_REACH:
                return f"{path_in(fact)} lies outside the folders that may be read. Grant it with --allow-read"
    return None


def _changed_fact(recipe: Recipe, fact: str, then: str, now: str) -> Change | None:
    path = path_in(fact)
    subject = f"the listing of {path}" if fact.startswith("listing ") else path
    if then == MISSING:
        # A step may have looked for a file that the recipe goes on to make.
        return None if path in recipe.final_digests() else Change(subject, "has appeared")
    return Change(subject, "is gone" if now == MISSING else "has changed")


def _changed_intermediates(recipe: Recipe, lineage: Lineage) -> Iterator[Change]:
    """One that is absent can be made again, so only another content counts."""
    read = {path for step in recipe.steps for path, _ in step.files_read()}
    for path, digest in recipe.final_digests().items():
        # A command that writes a script and then runs it is not seen to read it.
        is_used = path != recipe.path and (path in read or is_script(path))
        if is_used and lineage.digest(path) not in (digest, MISSING, OUT_OF_REACH):
            yield Change(path, "has changed")


def _changed_matches(recipe: Recipe, step: Step, pattern: str, then: str, now: str, lineage: Lineage) -> Change | None:
    """Compare the names that matched a pattern such as `data/*.csv` with those that match it now."""
    before, after = _paths_matching(pattern, then), _paths_matching(pattern, now)
    own = recipe.final_digests().keys()
    # What is made from a step's outputs often lands beside its inputs, and is no new input for all that.
    added = [path for path in sorted(after - before - own) if not _is_made_after(step, path, lineage)]
    if added:
        return Change(name_some(added, 3), "has appeared")
    # The files of a pattern with an ending were read, and each of them counts by itself.
    if not pattern.endswith("*"):
        return None
    removed = [path for path in sorted(before - after - own) if not any(name.startswith(f"{path}/") for name in own)]
    return Change(name_some(removed, 3), "is gone") if removed else None


def _paths_matching(pattern: str, state: str) -> set[str]:
    """In the state of a pattern, each name is followed by a slash."""
    folder = os.path.dirname(pattern)
    return {os.path.join(folder, name) for name in state.split("/")[:-1]}


def _is_made_after(step: Step, path: str, lineage: Lineage) -> bool:
    recipe = lineage.recipe_for_file(path, lineage.digest(path), with_value=False)
    return any(other.call == step.call for other in recipe.steps)
