"""The task `refresh`: finding what is stale, having it made again, and saying what became of each claim."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs

from scouthost import Context, JobRecord
from scouthost_jobs.results.checking import Checker
from scouthost_jobs.results.claims import Claim, Evidence
from scouthost_jobs.results.lineage import Lineage
from scouthost_jobs.results.recipes import MISSING, Recipe
from scouthost_jobs.results.targets import all_evidence, find_target, recipe_of
from scouthost_jobs.results.updating import Outcome, Updater
from scouthost_secrets import Secrets

_MOST_CAUSES = 5


class _Item(NamedTuple):
    """An item of evidence that is to be made again, with the claim that cites it."""

    claim: Claim
    evidence: Evidence
    recipe: Recipe


def refresh(context: Context, target: str | None, dry_run: bool) -> dict[str, Any]:
    """Bring what is stale up to date, and return the steps that ran and what became of each stale claim."""
    checker, secrets = Checker(context.host), Secrets(context.host)
    claims, files = _what_to_refresh(checker, target)
    items = _items_to_make(checker, claims, also_absent=target is not None)
    recipes = [*(item.recipe for item in items), *files]
    updater = Updater(context, dry_run)
    outcomes: dict[Recipe, Outcome] = {}
    try:
        for index, recipe in enumerate(recipes):
            context.progress(index, len(recipes), recipe.path or recipe.steps[-1].task)
            outcomes[recipe] = updater.bring_up_to_date(recipe)
    finally:
        context.host.journal.join(updater.changes)
    result: dict[str, Any] = {"dry_run": dry_run, "steps": updater.reports, "changes": updater.changes, "claims": []}
    if not dry_run:
        _confirm_what_is_the_same(context, items, outcomes)
        result["claims"] = _describe_claims(Checker(context.host), claims, items, outcomes)
    if failed := [report for report in updater.reports if report["outcome"] == "failed"]:
        context.mark_failed(secrets.redact(f"`{failed[0]['step']}` failed: {failed[0]['reason']}"))
    return dict(secrets.redact_data(result))


def _what_to_refresh(checker: Checker, target: str | None) -> tuple[list[Claim], list[Recipe]]:
    """Return the claims, and the recipes of the files or the job."""
    if target is not None:
        found = find_target(checker, target)
        return ([found.claim], []) if found.claim else ([], [found.recipe] if found.recipe else [])
    claims = []
    for claim in checker.claims.values():
        if any(_is_behind(checker, claim, evidence) for evidence in claim.evidence):
            claims.append(claim)
    return claims, [recipe for recipe in checker.derived_files() if checker.check_recipe(recipe).state == "stale"]


def _items_to_make(checker: Checker, claims: Sequence[Claim], *, also_absent: bool) -> list[_Item]:
    """Return the stale evidence of some claims, and of those that they cite, as far as it has a recipe."""
    items: dict[Evidence, _Item] = {}
    for claim in claims:
        for citing, evidence in all_evidence(checker, claim):
            is_wanted = _is_behind(checker, citing, evidence) or (also_absent and _is_absent(checker, evidence))
            if is_wanted and evidence not in items and (recipe := recipe_of(checker, evidence)):
                items[evidence] = _Item(citing, evidence, recipe)
    return list(items.values())


def _is_behind(checker: Checker, claim: Claim, evidence: Evidence) -> bool:
    state = checker.check_evidence(claim, evidence).state
    if state == "current" and evidence.recipe and evidence.project == checker.host.root:
        # An item that someone has made again by themselves holds here, but a clone would still see its old recipe.
        return checker.check_recipe(evidence.recipe).state == "stale"
    return state == "stale"


def _is_absent(checker: Checker, evidence: Evidence) -> bool:
    return checker.lineage.digest(evidence.path) == MISSING


def _confirm_what_is_the_same(context: Context, items: Sequence[_Item], outcomes: dict[Recipe, Outcome]) -> None:
    """Give each item that came out byte for byte the same the recipe by which it was now made."""
    checker = Checker(context.host)
    successors: dict[Claim, dict[Evidence, Evidence]] = {}
    for claim, evidence, recipe in items:
        outcome = outcomes[recipe]
        if not outcome.is_same:
            continue
        if outcome.record:
            successor = _moved_to(evidence, outcome.record, checker.lineage)
        else:
            successor = attrs.evolve(evidence, recipe=checker.lineage.latest(recipe))
        # Without steps it would pass for a source, and stay current for ever.
        if successor.recipe and successor.recipe.steps and checker.check_recipe(successor.recipe).state != "stale":
            successors.setdefault(claim, {})[evidence] = successor
    for claim, changes in successors.items():
        if claim.confirm:
            claim.confirm(context, changes)


def _moved_to(evidence: Evidence, record: JobRecord, lineage: Lineage) -> Evidence:
    """Return evidence that lay in a job's folder, as it lies in that of the job's latest run."""
    if evidence.job:
        return attrs.evolve(evidence, job=record.id, digest=str(record.digest), recipe=lineage.recipe_for_job(record))
    file = str(evidence.file).replace(str(lineage.host.jobs.id_of(str(evidence.file))), record.id)
    return attrs.evolve(evidence, file=file, recipe=lineage.recipe_for_file(file, evidence.digest))


def _describe_claims(
    checker: Checker, claims: Sequence[Claim], items: Sequence[_Item], outcomes: dict[Recipe, Outcome]
) -> list[dict[str, Any]]:
    """Return each claim's state after the refresh, with the old and new values of the evidence that was made again."""
    values: dict[Claim, list[dict[str, Any]]] = {claim: [] for claim in claims}
    for claim, evidence, recipe in items:
        outcome = outcomes[recipe]
        value = {"name": str(evidence), "old": recipe.value, "new": outcome.value, "same": outcome.is_same}
        if outcome.record:
            value["job"] = outcome.record.id
        values.setdefault(claim, []).append(value)
    described = []
    for claim, evidence_values in values.items():
        state, causes = checker.check_claim(checker.claims.get(claim.file, claim))
        described.append(
            {"name": claim.name, "state": state, "causes": causes[:_MOST_CAUSES], "evidence": evidence_values}
        )
    return described
