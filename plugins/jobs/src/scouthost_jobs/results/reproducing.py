"""The task `reproduce`: making a result again from its sources, in a copy of the project that has no cache."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

from scouthost import Context, Host, Observer, ParameterError, TaskError
from scouthost_jobs.results.checking import Checker, changed_sources, path_in
from scouthost_jobs.results.recipes import Recipe, Step
from scouthost_jobs.results.rerunning import Rerunner
from scouthost_jobs.results.steps import result_digest, step_of
from scouthost_jobs.results.targets import Target, all_evidence, find_target, recipe_of
from scouthost_secrets import Secrets

_LEFT_OUT = (".git", "__pycache__", "var/jobs", "var/journal", "var/cache", "var/set_aside", "var/delegate")
_LINKED = (".venv", "venv", "node_modules")
# A larger file is copied only if a step is known to read it.
_LARGEST_BYSTANDER = 10 * 1024 * 1024
_NETWORK = "the network"


def reproduce(context: Context, name: str) -> dict[str, Any]:
    """Return whether the target comes out the same. If not, the job fails and names the first step that differs."""
    checker = Checker(context.host)
    target = find_target(checker, name)
    results: list[dict[str, Any]] = []
    unpinned = {"the clock and chance": None}
    recipes = list(_recipes_behind(checker, target))
    for index, (label, recipe) in enumerate(recipes):
        context.progress(index, len(recipes), label)
        if recipe.steps:
            result, notes = _reproduce(context, checker, recipe)
            unpinned |= dict.fromkeys(notes)
        else:
            is_same = checker.lineage.digest(str(recipe.path)) == recipe.digest
            result = {"same": is_same, "difference": None if is_same else f"The source {recipe.path} is not as cited."}
        results.append({"name": label, "old": recipe.value, "new": None, "steps": len(recipe.steps)} | result)
    difference = next((result["difference"] for result in results if not result["same"]), None)
    answer = {"target": target.name, "same": difference is None, "results": results, "unpinned": list(unpinned)}
    secrets = Secrets(context.host)
    if difference:
        context.mark_failed(secrets.redact(difference))
    return dict(secrets.redact_data(answer))


def _recipes_behind(checker: Checker, target: Target) -> Iterator[tuple[str, Recipe]]:
    if target.claim is None:
        assert target.recipe
        yield target.name, target.recipe
        return
    if target.claim.fault or not target.claim.evidence:
        raise ParameterError(
            target.claim.fault or f"{target.name} cites no evidence, so there is nothing to reproduce."
        )
    for citing, evidence, _ in all_evidence(checker, target.claim):
        if evidence.project != checker.host.root:
            raise ParameterError(
                f"{citing.name} cites a {evidence} of {evidence.project}. Reproduce it in that project."
            )
        if evidence.fault:
            raise ParameterError(f"{citing.name} cites the {evidence}, but {evidence.fault}")
        if recipe := recipe_of(checker, evidence):
            yield str(evidence), recipe
        elif evidence.file:
            checker.host.access.check_read(evidence.file)
            yield str(evidence), Recipe(evidence.file, evidence.digest, ())
        else:
            raise ParameterError(
                f"{citing.name} cites the {evidence}, whose recipe is not known. Run and cite it again."
            )


def _reproduce(context: Context, checker: Checker, recipe: Recipe) -> tuple[dict[str, Any], list[str]]:
    steps = [step for step in recipe.steps if not _is_a_download(step, checker)]
    notes = [f"{what}, for `{str(step)[:80]}`" for step in recipe.steps for what in step.unpinned]
    notes += [f"all that `{str(step)[:80]}` reads" for step in steps if step.is_blind]
    difference = None
    with tempfile.TemporaryDirectory(prefix="scouthost-", ignore_cleanup_errors=True) as folder:
        host = _copy_project(context.host, Path(folder), steps)
        try:
            rerunner = Rerunner(host)
            for step in steps:
                context.check_cancelled()
                try:
                    record = rerunner.run(step).record
                except TaskError as error:
                    difference = difference or f"The step `{str(step)[:200]}` failed: {error}"
                    digest, value = None, None
                    break
                notes += _other_versions(step, step_of(host, record).step)
                difference = difference or _difference(host, recipe, step, result_digest(record))
                _lend_result(host, steps, step, record.path)
            else:
                digest, value = rerunner.outcome(recipe)
        finally:
            host.project.close()
    if digest == recipe.digest:
        return {"same": True, "new": value, "difference": None}, notes
    causes = [cause for _, cause in changed_sources(recipe, checker.lineage)]
    why = f" Since it was made, {causes[0]}." if causes else ""
    return {"same": False, "new": value, "difference": f"{difference or 'The result differs.'}{why}"}, notes


def _is_a_download(step: Step, checker: Checker) -> bool:
    """What came from the network counts as a source for as long as it is there."""
    is_there = all(checker.lineage.digest(path) == digest for path, digest in step.writes.items())
    return _NETWORK in step.unpinned and bool(step.writes) and is_there and not step.result


def _difference(host: Host, recipe: Recipe, step: Step, result: str) -> str | None:
    """Only what goes on into the result counts. A log with the time in it may well differ."""
    used = {version for later in recipe.steps for version in later.files_read()} | {(recipe.path, recipe.digest)}
    for path, digest in step.writes.items():
        if (path, digest) in used and host.digests.of(path) != digest:
            return f"The first step that differs is `{str(step)[:200]}`, which gives another {path}."
    if step.result not in (None, result):
        return f"The first step that differs is `{str(step)[:200]}`, which gives another result."
    return None


def _other_versions(then: Step, now: Step) -> list[str]:
    differing = (name for name in then.versions if now.versions.get(name, then.versions[name]) != then.versions[name])
    return [f"{name}, which was {then.versions[name]} and is {now.versions[name]}" for name in differing]


def _lend_result(host: Host, steps: Sequence[Step], step: Step, result: Path) -> None:
    """A script may have a job's path written into it, and then finds the new result there."""
    for later in steps:
        if (id := later.uses.get(step.result or "")) and host.jobs.id_meant_by(id) == id:
            place = Path(host.jobs.location(id))
            if not place.exists():
                place.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(result, place)


def _copy_project(host: Host, folder: Path, steps: Sequence[Step]) -> Host:
    """Return a host for a copy of the project without what the steps make, with the access of whoever asks."""
    root = folder.resolve() / host.root.name
    made: set[str] = set()
    sources: set[str] = set()
    for step in steps:
        sources.update(path for path in map(path_in, step.reads) if path not in made)
        made.update(step.writes)
    linked = _copy_tree(host.root, root, made - sources, sources)
    access = host.access

    class Quiet(Observer):
        """The copy's settings are not trusted, and what they grant is passed on here instead."""

        def warning(self, message: str) -> None:
            pass

    copy = Host(
        root,
        allow_read=[*access.readable, *access.writable[1:], *linked],
        allow_network=access.network,
        caller=attrs.evolve(host.caller, observer=Quiet()),
    )
    code = None if access.code is None else [root if path == host.root else path for path in access.code]
    copy.access = copy.access.with_code_only_from(code)
    return copy


def _copy_tree(source: Path, target: Path, made: Collection[str], needed: Collection[str]) -> list[Path]:
    """Copy the project, and return the environments that were linked instead. Links are copied as links."""
    linked = []
    for parent, folders, files in os.walk(source):
        (here := target / os.path.relpath(parent, source)).mkdir(parents=True, exist_ok=True)
        for name in (*folders, *files):
            entry = Path(parent, name)
            path = str(entry.relative_to(source))
            is_entered = False
            if name in _LEFT_OUT or path in _LEFT_OUT or path in made:
                pass
            elif entry.is_symlink():
                (here / name).symlink_to(os.readlink(entry))
            elif name in _LINKED and entry.is_dir():
                (here / name).symlink_to(entry)
                linked.append(entry)
            elif entry.is_dir():
                is_entered = True
            elif entry.is_file() and (entry.stat().st_size <= _LARGEST_BYSTANDER or _is_among(path, needed)):
                shutil.copy2(entry, here / name)
            if name in folders and not is_entered:
                folders.remove(name)
    return linked


def _is_among(path: str, paths: Collection[str]) -> bool:
    return any(str(name) in paths for name in (path, *Path(path).parents[:-1]))
