"""From what a person or a model names to the claims, evidence and recipes behind it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scouthost import ParameterError, suggest
from scouthost_jobs.results.checking import Checker
from scouthost_jobs.results.claims import Claim, Evidence, Verdict
from scouthost_jobs.results.recipes import MISSING, Recipe


class Target(NamedTuple):
    """A claim, or else the recipe of a file or a job."""

    name: str
    claim: Claim | None = None
    recipe: Recipe | None = None


def find_target(checker: Checker, text: str) -> Target:
    """Return what is named: a claim, by its name or path; a file; or a job, by its id or path."""
    host, claims = checker.host, checker.claims
    file = Path(host.access.resolve(text, follow=False))
    if claim := claims.get(file) or next((claim for claim in claims.values() if claim.name == text), None):
        return Target(claim.name, claim)
    path = host.access.relative(file)
    id = host.jobs.id_of(path) or host.jobs.id_meant_by(text)
    if id and not path.startswith(f"var/jobs/{id}.files/") and (record := host.jobs.follow(id)):
        return Target(record.id, recipe=checker.lineage.recipe_for_job(record))
    if recipe := _recipe_of_file(checker, path) or _recipe_in_claims(checker, path, id):
        return Target(path if recipe.path else str(id), recipe=recipe)
    if len(endings := [claim for claim in claims.values() if claim.name.endswith(f"/{text}")]) == 1:
        return Target(endings[0].name, endings[0])
    if os.path.lexists(file):
        raise ParameterError(
            f"{path} is a source: no recorded job or command made it as it is now. Run what makes it by a task, by "
            "`bash`, or by `scouthost run`."
        )
    known = [*(claim.name for claim in claims.values()), *checker.lineage.paths()]
    raise ParameterError(f"There is no claim, file or job {text[:200]}. {suggest(text, known)}")


def check_target(checker: Checker, target: Target) -> Verdict:
    """Return whether a claim, a derived file or a job's result still holds."""
    if target.claim:
        return checker.check_claim(target.claim)
    assert target.recipe
    verdict, path = checker.check_recipe(target.recipe), target.name
    if verdict.state != "stale" and path == target.recipe.path and checker.lineage.digest(path) != target.recipe.digest:
        return Verdict("stale", [f"{path} {'is gone' if checker.lineage.digest(path) == MISSING else 'has changed'}"])
    return verdict


def all_evidence(checker: Checker, claim: Claim) -> Iterator[tuple[Claim, Evidence]]:
    """Yield a claim's evidence and that of the claims that it cites, each item with the claim that cites it."""
    pending, seen = [claim], {claim.file}
    for citing in pending:
        for evidence in citing.evidence:
            cited = checker.cited_claim(evidence)
            if cited and cited.file not in seen:
                seen.add(cited.file)
                pending.append(cited)
            yield citing, evidence


def recipe_of(checker: Checker, evidence: Evidence) -> Recipe | None:
    """Return the recipe that is stored with an item; or, for one cited before recipes were, what the records tell."""
    if evidence.project != checker.host.root:
        return None
    if evidence.recipe is None and evidence.job and checker.host.jobs.id_meant_by(evidence.job):
        record = checker.host.jobs.read(evidence.job)
        return checker.lineage.recipe_for_job(record) if record and record.digest == evidence.digest else None
    return evidence.recipe


def _recipe_of_file(checker: Checker, path: str) -> Recipe | None:
    checker.host.access.check_read(path)
    lineage = checker.lineage
    # A file that has been deleted is made again as it last was.
    digests = lineage.digests_of(path)[-1:] if lineage.digest(path) == MISSING else [lineage.digest(path)]
    recipe = lineage.recipe_for_file(path, digests[0]) if digests else None
    return recipe if recipe and recipe.steps else None


def _recipe_in_claims(checker: Checker, path: str, id: str | None) -> Recipe | None:
    """In a clone, the claims' recipes are all that is known."""
    for claim in checker.claims.values():
        for evidence in claim.evidence:
            if evidence.recipe is None or evidence.project != checker.host.root:
                continue
            if evidence.file == path or (id and evidence.job == id):
                return evidence.recipe
            steps = evidence.recipe.steps
            for index in reversed(range(len(steps))):
                if digest := steps[index].writes.get(path):
                    return Recipe(path, digest, steps[: index + 1])
    return None
