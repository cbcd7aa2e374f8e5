"""The task `refresh`: running again, in the project itself, those steps whose inputs have changed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import attrs

from scouthost import Context, JobRecord, TaskError, name_some
from scouthost_jobs.results.checking import Checker, changed_sources, final_digests
from scouthost_jobs.results.claims import Claim, Evidence
from scouthost_jobs.results.lineage import Lineage
from scouthost_jobs.results.recipes import MISSING, Recipe, Step
from scouthost_jobs.results.rerunning import Rerunner
from scouthost_jobs.results.steps import file_value, result_digest, result_value
from scouthost_jobs.results.targets import all_evidence, find_target, recipe_of
from scouthost_jobs.results.undoable import run_undoably
from scouthost_secrets import Secrets

_MOST_SHOWN = 20


def refresh(context: Context, target: str | None, dry_run: bool) -> dict[str, Any]:
    """Bring what is stale up to date, and return the steps that ran and what became of each stale claim."""
    checker = Checker(context.host)
    claims, recipes = _what_is_stale(checker, target)
    cited = [(citing, evidence) for claim in claims for citing, evidence, _ in all_evidence(checker, claim)]
    stale = {evidence: citing for citing, evidence in cited if _is_behind(checker, citing, evidence)}
    known = {evidence: recipe for evidence in stale if (recipe := recipe_of(checker, evidence))}
    run = _Refresh(context, dry_run)
    try:
        everything = [*known.values(), *recipes]
        for index, recipe in enumerate(everything):
            context.progress(index, len(everything), str(recipe.path or recipe.steps[-1].task))
            run.bring_up_to_date(recipe)
    finally:
        context.host.journal.join(run.changes)
    result: dict[str, Any] = {"dry_run": dry_run, "steps": run.reports, "changes": run.changes, "claims": []}
    if not dry_run:
        _confirm(context, {evidence: (stale[evidence], recipe) for evidence, recipe in known.items()}, run)
        after = Checker(context.host)
        for claim in dict.fromkeys([*claims, *stale.values()]):
            state, causes = after.check_claim(after.claims.get(claim.file, claim))
            values = [
                run.values[known[evidence]] | {"name": str(evidence)}
                for evidence in claim.evidence
                if evidence in known
            ]
            result["claims"].append({"name": claim.name, "state": state, "causes": causes[:5], "evidence": values})
    if failed := [report for report in run.reports if report["outcome"] == "failed"]:
        context.mark_failed(Secrets(context.host).redact(f"`{failed[0]['step']}` failed: {failed[0]['reason']}"))
    return dict(Secrets(context.host).redact_data(result))


def _what_is_stale(checker: Checker, target: str | None) -> tuple[list[Claim], list[Recipe]]:
    if target is None:
        claims = [
            claim
            for claim in checker.claims.values()
            if any(_is_behind(checker, claim, evidence) for evidence in claim.evidence)
        ]
        return claims, [recipe for recipe in checker.derived_files() if checker.check_recipe(recipe).state == "stale"]
    found = find_target(checker, target)
    return [found.claim] if found.claim else [], [found.recipe] if found.recipe else []


def _is_behind(checker: Checker, claim: Claim, evidence: Evidence) -> bool:
    """An item that someone has made again by themselves holds here, but a clone would still see its old recipe."""
    state = checker.check_evidence(claim, evidence).state
    if state == "current" and evidence.recipe and evidence.project == checker.host.root:
        return checker.check_recipe(evidence.recipe).state == "stale"
    return state == "stale"


def _confirm(context: Context, known: dict[Evidence, tuple[Claim, Recipe]], run: _Refresh) -> None:
    """Give each item that came out byte for byte the same the recipe by which it was now made."""
    checker = Checker(context.host)
    successors: dict[Claim, dict[Evidence, Evidence]] = {}
    for evidence, (claim, recipe) in known.items():
        if not run.values[recipe]["same"]:
            continue
        if record := run.results.get(recipe):
            successor = _moved_to(evidence, record, checker.lineage)
        else:
            successor = attrs.evolve(evidence, recipe=checker.lineage.latest(recipe))
        if successor.recipe and checker.check_recipe(successor.recipe).state != "stale":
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


class _Refresh:
    """One refresh.

    Attributes:
        reports: One for each step that ran, would run, failed or was held back.
        changes: The numbers of the journal entries that it has made.
        values: For each recipe, its `old` and `new` result, and whether they are the `same`.
        results: For each recipe whose result lies in the job store, the job that has it now.
    """

    def __init__(self, context: Context, dry_run: bool) -> None:
        self.reports: list[dict[str, Any]] = []
        self.changes: list[int] = []
        self.values: dict[Recipe, dict[str, Any]] = {}
        self.results: dict[Recipe, JobRecord] = {}
        self._context = context
        self._host = context.host
        self._dry_run = dry_run
        self._lineage = Lineage(context.host)
        self._rerunner = Rerunner(context.host)
        self._reported: set[str] = set()
        self._failed: set[str] = set()
        # The steps of the present recipe that have run again, or need not because someone else has run them.
        self._done: set[Step] = set()

    def bring_up_to_date(self, recipe: Recipe) -> None:
        self._done = set()
        self._rerunner.jobs.clear()
        for step in recipe.steps:
            if (
                step not in self._done
                and (reason := self._why_run(recipe, step))
                and not self._run(recipe, step, reason)
            ):
                break
        digest, value = self._rerunner.outcome(recipe)
        self.values[recipe] = {"old": recipe.value, "new": value, "same": digest == recipe.digest}
        if (rerun := self._rerunner.jobs.get(recipe.steps[-1].result or "")) and recipe.is_in_store:
            self.results[recipe] = rerun.record

    def _why_run(self, recipe: Recipe, step: Step) -> str | None:
        for changed, cause in changed_sources(recipe, self._lineage):
            if changed is step:
                return cause
        final = final_digests(recipe)
        for path, digest in step.files_read():
            if maker := _maker_of(recipe, step, path, digest):
                now = self._lineage.digest(path)
                if maker in self._done and (self._dry_run or now != digest or path in step.writes):
                    return f"{path} {'may change' if self._dry_run else 'was made again'}"
                if now not in (digest, MISSING, final[path]):
                    return f"{path} has changed"
        for digest in step.uses:
            rerun = self._rerunner.jobs.get(digest)
            is_other = result_digest(rerun.record) != digest or rerun.record.files.exists() if rerun else self._dry_run
            if is_other and any(other.result == digest for other in self._done):
                return "a job that it uses gave another result"
        if step is recipe.steps[-1] and recipe.is_in_store:
            return "its result is needed"
        is_gone = recipe.path in step.writes and self._lineage.digest(str(recipe.path)) == MISSING
        return f"{recipe.path} is gone" if is_gone else None

    def _run(self, recipe: Recipe, step: Step, reason: str) -> bool:
        """Run a step, after whatever must put its inputs back. Return False if the recipe cannot go on."""
        self._done.add(step)
        if step.call in self._failed:
            return False
        if not step.result and not step.uses and self._has_current_run(step):
            return True
        if edited := self._edited_outputs(recipe, step):
            self._report(step, "kept", f"{name_some(edited, 3)} was edited by hand or made in another way since")
            return True
        for needed in self._needed_first(recipe, step):
            if needed not in self._done and not self._run(recipe, needed, f"`{str(step)[:60]}` needs its output"):
                return False
        if self._dry_run:
            self._report(step, "would run", reason)
            return True
        try:
            self._call(step, reason)
        except TaskError as error:
            self._failed.add(step.call)
            self._report(step, "failed", str(error))
        self._lineage.forget_states()
        return step.call not in self._failed

    def _call(self, step: Step, reason: str) -> None:
        host = self._host
        old = {path: (self._lineage.digest(path), file_value(host.root / path)) for path in step.writes}
        self._context.log(Secrets(host).redact(f"Running {str(step)[:200]}"))
        (job, record), changes = run_undoably(self._context, self._rerunner, self._lineage, step)
        self.changes += changes
        outputs = []
        for path, digest in list(record.info.get("wrote", {}).items())[:_MOST_SHOWN]:
            old_digest, old_value = old.get(path, (MISSING, None))
            is_same = (digest or MISSING) == old_digest
            outputs.append({"name": path, "old": old_value, "new": file_value(host.root / path), "same": is_same})
        if step.result:
            outputs.append({"name": record.id, "old": None, "new": result_value(record)})
            outputs[-1]["same"] = result_digest(record) == step.result
        if not job.replayed:
            self._reported.discard(step.call)
            self._report(step, "ran", reason, outputs)

    def _needed_first(self, recipe: Recipe, step: Step) -> Iterator[Step]:
        final = final_digests(recipe)
        for path, digest in step.files_read():
            # A later step may have changed the file in place.
            is_used_up = (
                self._lineage.digest(path) in (MISSING, final.get(path)) and self._lineage.digest(path) != digest
            )
            if is_used_up and (maker := _maker_of(recipe, step, path, digest)):
                yield maker
        yield from (other for other in recipe.steps if other is not step and other.result in step.uses)

    def _has_current_run(self, step: Step) -> bool:
        """Return whether the step's outputs are those of a later run of it, on the files as they are now."""
        is_in_place = any(path in step.writes for path, _ in step.files_read())
        path = next((path for path, digest in step.writes.items() if digest), None)
        if path is None or is_in_place or (self._dry_run and len(self._done) > 1):
            return False
        for _, (run, _) in self._lineage.writers((path, self._lineage.digest(path))):
            is_whole = all(self._lineage.digest(name) == (digest or MISSING) for name, digest in run.writes.items())
            if run.call == step.call and is_whole and not any(changed_sources(Recipe(path, "", [run]), self._lineage)):
                return True
        return False

    def _edited_outputs(self, recipe: Recipe, step: Step) -> list[str]:
        calls = {other.call for other in recipe.steps}
        edited = []
        for path in step.writes:
            now = self._lineage.digest(path)
            is_known = now == MISSING or any(other.writes.get(path) == now for other in recipe.steps)
            if not is_known and not any(made.step.call in calls for _, made in self._lineage.writers((path, now))):
                edited.append(path)
        return edited

    def _report(self, step: Step, outcome: str, reason: str, outputs: list[dict[str, Any]] | None = None) -> None:
        if step.call not in self._reported or outcome == "failed":
            self._reported.add(step.call)
            self.reports.append(
                {"step": str(step)[:500], "outcome": outcome, "reason": reason, "outputs": outputs or []}
            )


def _maker_of(recipe: Recipe, user: Step, path: str, digest: str) -> Step | None:
    earlier = recipe.steps[: recipe.steps.index(user)]
    return next((step for step in reversed(earlier) if step.writes.get(path) == digest), None)
