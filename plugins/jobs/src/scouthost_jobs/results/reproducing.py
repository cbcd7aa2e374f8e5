"""The task `reproduce`: making a result again from its sources, in a copy of the project that has no cache."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from scouthost import Context, Host, JobRecord, ParameterError, TaskError
from scouthost_jobs.results.changes import changed_sources
from scouthost_jobs.results.checking import Checker
from scouthost_jobs.results.recipes import MISSING, NETWORK, Recipe, Step, path_in
from scouthost_jobs.results.rerunning import Rerunner
from scouthost_jobs.results.scratch import scratch_copy
from scouthost_jobs.results.steps import result_digest, step_of
from scouthost_jobs.results.targets import Target, all_evidence, find_target, recipe_of
from scouthost_secrets import Secrets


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
    for citing, evidence in all_evidence(checker, target.claim):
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
    """Run a recipe in a copy. Return how its result compares, and what could not be pinned."""
    steps = [step for step in recipe.steps if not _is_a_download(step, checker)]
    notes = [f"{what}, for `{step.label(80)}`" for step in recipe.steps for what in step.unpinned]
    notes += [f"all that `{step.label(80)}` reads" for step in steps if step.is_blind]
    differences: list[str] = []
    digest, value = MISSING, None
    with scratch_copy(context.host, steps) as copy:
        rerunner = Rerunner(copy)
        for step in steps:
            context.check_cancelled()
            try:
                record = _run(rerunner, step)
            except TaskError as error:
                differences.append(f"The step `{step.label(200)}` failed: {error}{_advice(context.host, step, error)}")
                break
            again = step_of(copy, record).step
            notes += _other_versions(step, again) + _files_of_the_original(context.host, again)
            if difference := _difference(copy, recipe, step, result_digest(record)):
                differences.append(difference)
            _lend_result(copy, steps, step, record.path)
        else:
            digest, value = rerunner.outcome(recipe)
    if digest == recipe.digest:
        return {"same": True, "new": value, "difference": None}, notes
    sentences = differences[:1] or ["The result differs."]
    if changed := next(changed_sources(recipe, checker.lineage), None):
        sentences.append(f"Since it was made, {changed[1]}.")
    return {"same": False, "new": value, "difference": " ".join(sentences)}, notes


def _run(rerunner: Rerunner, step: Step) -> JobRecord:
    try:
        return rerunner.run(step).record
    except TaskError as error:
        if not rerunner.make_lacking_folders(step, error):
            raise
    return rerunner.run(step).record


def _advice(original: Host, step: Step, error: TaskError) -> str:
    if f"{original.root}/" in str(error):
        return " It names the project by its absolute path, which a copy or a clone does not have. Use a relative one."
    if any(phrase.startswith("/tmp/") for phrase in step.unpinned):
        return " It read from /tmp, which the copy starts without. Keep such files in the project."
    return ""


def _files_of_the_original(original: Host, again: Step) -> list[str]:
    """A project's task runs unconfined, so an absolute path in its code still leads to the project itself."""
    paths = [path for path in map(path_in, again.reads) if path.startswith(f"{original.root}/")]
    return [f"{path}, which `{again.label(80)}` read outside the copy" for path in paths[:3]]


def _is_a_download(step: Step, checker: Checker) -> bool:
    """What came from the network counts as a source for as long as it is there."""
    is_there = all(checker.lineage.digest(path) == digest for path, digest in step.writes.items())
    return NETWORK in step.unpinned and bool(step.writes) and is_there and not step.result


def _difference(host: Host, recipe: Recipe, step: Step, result: str) -> str | None:
    """Only what goes on into the result counts. A log with the time in it may well differ."""
    used = {version for later in recipe.steps for version in later.files_read()} | {(recipe.path, recipe.digest)}
    for path, digest in step.writes.items():
        if (path, digest) in used and host.digests.of(path) != digest:
            return f"The first step that differs is `{step.label(200)}`, which gives another {path}."
    if step.result not in (None, result):
        return f"The first step that differs is `{step.label(200)}`, which gives another result."
    return None


def _other_versions(then: Step, now: Step) -> list[str]:
    notes = []
    for name, earlier in then.versions.items():
        if (present := now.versions.get(name, earlier)) != earlier:
            notes.append(f"{name}, which was {earlier} and is {present}")
    return notes


def _lend_result(host: Host, steps: Sequence[Step], step: Step, result: Path) -> None:
    """A script may have a job's path written into it, and then finds the new result there."""
    for later in steps:
        if (id := later.uses.get(step.result or "")) and host.jobs.id_meant_by(id) == id:
            place = Path(host.jobs.location(id))
            if not place.exists():
                place.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(result, place)
