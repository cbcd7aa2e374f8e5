"""Bringing recipes up to date in the project itself: which of their steps must run again, and which must not."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from scouthost import Context, JobRecord, TaskError, name_some
from scouthost_jobs.results.changes import changed_sources
from scouthost_jobs.results.conventions import is_log, is_script
from scouthost_jobs.results.lineage import Lineage
from scouthost_jobs.results.recipes import MISSING, Recipe, Step
from scouthost_jobs.results.rerunning import Rerunner
from scouthost_jobs.results.steps import file_value, is_authored, result_digest, result_value
from scouthost_jobs.results.undoable import run_undoably
from scouthost_secrets import Secrets

_MOST_SHOWN = 20


class Outcome(NamedTuple):
    """A recipe's result after a refresh.

    Attributes:
        is_same: Whether it has the bytes that the recipe knows.
        value: The result itself, if it is short text.
        record: The job that has it now, if it lies in the job store.
    """

    is_same: bool
    value: str | None
    record: JobRecord | None


class Updater:
    """Runs the steps of one refresh. Recipes share steps, so it keeps track of what has been done already.

    Attributes:
        reports: One for each step that ran, would run, failed or was held back.
        changes: The numbers of the journal entries that it has made.
    """

    def __init__(self, context: Context, dry_run: bool) -> None:
        self.reports: list[dict[str, Any]] = []
        self.changes: list[int] = []
        self._context = context
        self._host = context.host
        self._dry_run = dry_run
        self._secrets = Secrets(context.host)
        self._lineage = Lineage(context.host)
        self._rerunner = Rerunner(context.host)
        self._reported_calls: set[str] = set()
        self._failed_calls: set[str] = set()
        # The steps of the present recipe that have been dealt with; and those of them that a dry run would run.
        self._done: set[Step] = set()
        self._pretended: set[Step] = set()

    def bring_up_to_date(self, recipe: Recipe) -> Outcome:
        """Run those steps of a recipe that need it, and then any stale ones that its result has come to rest on."""
        followed = recipe
        if self._follow(recipe) and (successor := self._stale_successor(recipe)):
            self._follow(followed := successor)
        digest, value = self._rerunner.outcome(followed)
        return Outcome(is_same=digest == recipe.digest, value=value, record=self._job_with_result(followed))

    def _follow(self, recipe: Recipe) -> bool:
        """Run those steps of a recipe that need it, in order. Return False as soon as one fails."""
        self._done, self._pretended = set(), set()
        self._rerunner.jobs.clear()
        first_change, first_report = len(self.changes), len(self.reports)
        for index, step in enumerate(recipe.steps):
            self._context.check_cancelled()
            reason = None if step in self._done else self._reason_to_run(recipe, step)
            if reason and not self._make(recipe, step, reason):
                if self.changes[first_change:] and (path := self._half_made_file(recipe, recipe.steps[index:])):
                    self._take_back(first_change, first_report)
                    self._context.warn(f"The steps before the failure were undone too, or {path} would be half made.")
                return False
        return True

    def _half_made_file(self, recipe: Recipe, unfinished: Sequence[Step]) -> str | None:
        """Return a file that was made anew for one of these steps to change in place. It would pass for current."""
        for step in unfinished:
            for version in step.files_consumed():
                if recipe.maker_of(version, before=step) in self._done:
                    return version[0]
        return None

    def _take_back(self, first_change: int, first_report: int) -> None:
        self._host.undo_together(self.changes[first_change:])
        del self.changes[first_change:]
        self.reports[first_report:] = [report for report in self.reports[first_report:] if report["outcome"] != "ran"]
        self._lineage.forget_states()

    def _job_with_result(self, recipe: Recipe) -> JobRecord | None:
        last = self._rerunner.jobs.get(recipe.steps[-1].result or "") if recipe.is_in_store else None
        return last.record if last else None

    def _stale_successor(self, recipe: Recipe) -> Recipe | None:
        """Return how a recipe's result is made now, if that takes a stale step which the recipe does not have.

        An input may have been made in another way since, or an edited script may read a further derived file.
        """
        lineage = self._lineage
        if recipe.path is None and (record := self._job_with_result(recipe)):
            successor = lineage.recipe_for_job(record)
        elif recipe.path and not recipe.is_in_store:
            successor = lineage.recipe_for_file(recipe.path, lineage.digest(recipe.path), with_value=False)
        else:
            return None
        calls = {step.call for step in recipe.steps}
        if not successor.steps or successor.steps[-1].call not in calls:
            return None
        return successor if any(step.call not in calls for step, _ in changed_sources(successor, lineage)) else None

    def _reason_to_run(self, recipe: Recipe, step: Step) -> str | None:
        for changed_step, change in changed_sources(recipe, self._lineage):
            if changed_step is step:
                return str(change)
        if reason := self._changed_input_file(recipe, step):
            return reason
        if any(self._has_another_result(digest) for digest in step.uses):
            return "a job that it uses gave another result"
        if script := self._edited_script(recipe, step):
            return f"{script} has changed"
        if recipe.is_in_store:
            return "its result is needed" if step is recipe.steps[-1] else None
        for path in _wanted_outputs(recipe, step):
            if self._lineage.digest(path) == MISSING:
                return f"{path} is gone"
        return None

    def _changed_input_file(self, recipe: Recipe, step: Step) -> str | None:
        """Say which of the files that a step has from earlier steps is no longer as it read it."""
        final = recipe.final_digests()
        for path, digest in step.files_read():
            maker = recipe.maker_of((path, digest), before=step)
            if maker is None:
                # A step that was given a whole folder rests on what earlier steps put there.
                if any(name.startswith(f"{path}/") for other in self._pretended for name in other.writes):
                    return f"{path} may change"
                continue
            now = self._lineage.digest(path)
            if maker in self._pretended:
                return f"{path} may change"
            if self._holds_other_work(recipe, path):
                return f"{path} has changed"
            # A change in place is lost when its file is made anew, even with the same bytes.
            if maker in self._done and (now != digest or path in step.writes):
                return f"{path} was made again"
            if now not in (digest, MISSING, final[path]):
                return f"{path} has changed"
        return None

    def _edited_script(self, recipe: Recipe, step: Step) -> str | None:
        """Return a script that a step both wrote and ran, if it has been edited since."""
        read = {path for other in recipe.steps for path, _ in other.files_read()}
        scripts = (path for path in step.writes if is_script(path) and path not in read)
        return next((path for path in scripts if self._holds_other_work(recipe, path)), None)

    def _has_another_result(self, digest: str) -> bool:
        """Return whether the job that once gave this result has now given, or may give, another."""
        if rerun := self._rerunner.jobs.get(digest):
            # A job's further files have no part in its digest.
            return result_digest(rerun.record) != digest or rerun.record.files.exists()
        return any(step.result == digest for step in self._pretended)

    def _make(self, recipe: Recipe, step: Step, reason: str) -> bool:
        """Have a step's outputs be up to date, if that is allowed. Return False if the recipe cannot go on."""
        self._done.add(step)
        if step.call in self._failed_calls:
            return False
        jobs_used = [other for other in recipe.steps if other is not step and other.result in step.uses]
        if not self._make_first(recipe, step, jobs_used):
            return False
        if self._has_current_run(step):
            return True
        if why_not := self._reason_to_keep(recipe, step):
            self._report(step, "kept", why_not)
            return True
        if not self._make_first(recipe, step, list(self._makers_of_lost_inputs(recipe, step))):
            return False
        if self._dry_run:
            self._pretended.add(step)
            self._report(step, "would run", reason)
            return True
        try:
            self._run(recipe, step, reason)
        except TaskError as error:
            self._failed_calls.add(step.call)
            self._report(step, "failed", str(error))
        self._lineage.forget_states()
        return step.call not in self._failed_calls

    def _make_first(self, recipe: Recipe, step: Step, needed: list[Step]) -> bool:
        for other in needed:
            if other not in self._done and not self._make(recipe, other, f"`{step.label(60)}` needs its output"):
                return False
        return True

    def _makers_of_lost_inputs(self, recipe: Recipe, step: Step) -> Iterator[Step]:
        """Yield the makers of the inputs that are absent, or that this step or a later one has changed in place."""
        final = recipe.final_digests()
        for path, digest in step.files_read():
            now = self._lineage.digest(path)
            is_lost = now != digest and now in (MISSING, final.get(path))
            if is_lost and (maker := recipe.maker_of((path, digest), before=step)):
                yield maker

    def _has_current_run(self, step: Step) -> bool:
        """Return whether a step's outputs are those of a later run of it, on its inputs as they are now."""
        outputs = [path for path, digest in step.writes.items() if digest and not is_log(path)]
        if not outputs or step.result or step.files_consumed() or self._pretended:
            return False
        reruns = [self._rerunner.jobs.get(digest) for digest in step.uses]
        results_now = {result_digest(rerun.record) if rerun else None for rerun in reruns}
        for _, (run, _) in self._lineage.writers((outputs[0], self._lineage.digest(outputs[0]))):
            if run.call != step.call or set(run.uses) != results_now or not self._is_intact(run):
                continue
            if not any(changed_sources(Recipe(outputs[0], "", [run]), self._lineage)):
                return True
        return False

    def _is_intact(self, run: Step) -> bool:
        return all(
            is_log(path) or self._lineage.digest(path) == (digest or MISSING) for path, digest in run.writes.items()
        )

    def _reason_to_keep(self, recipe: Recipe, step: Step) -> str | None:
        if step.one_off:
            return f"{step.one_off}, so it is not repeated. Make the result yourself, and cite it again"
        if edited := [path for path in step.writes if self._holds_other_work(recipe, path)]:
            names = name_some(edited, 3)
            return f"{names} was edited by hand or made in another way since. Move that away to have it made again"
        return None

    def _holds_other_work(self, recipe: Recipe, path: str) -> bool:
        """Return whether a file has a content that a recipe's calls did not give it by themselves."""
        calls = {step.call for step in recipe.steps}
        contents = [self._lineage.digest(path)]
        for digest in contents:
            if digest == MISSING or recipe.maker_of((path, digest)):
                return False
            for record, (run, _) in self._lineage.writers((path, digest)):
                # Many commands may share a log.
                if run.call in calls or (is_log(path) and not is_authored(run, record)):
                    # A run that changed the file in place may have kept someone's edit.
                    before = run.reads.get(f"file {path}", MISSING)
                    if before not in contents:
                        contents.append(before)
        return True

    def _run(self, recipe: Recipe, step: Step, reason: str) -> None:
        host = self._host
        earlier = {path: (self._lineage.digest(path), file_value(host, path)) for path in step.writes}
        self._context.log(self._secrets.redact(f"Running {step.label(200)}"))
        needed = [recipe.path] if recipe.path and step.writes.get(recipe.path) else []
        attempt = partial(run_undoably, self._context, self._rerunner, self._lineage, step, needed)
        try:
            (job, record), changes = attempt()
        except TaskError as error:
            if not self._rerunner.make_lacking_folders(step, error):
                raise
            (job, record), changes = attempt()
        self.changes += changes
        if job.replayed:
            return
        outputs = self._compare_files(earlier, record)
        if step.result:
            is_same = result_digest(record) == step.result
            outputs.append({"name": record.id, "old": None, "new": result_value(host, record), "same": is_same})
        self._report(step, "ran", reason, outputs)

    def _compare_files(self, earlier: Mapping[str, tuple[str, str | None]], record: JobRecord) -> list[dict[str, Any]]:
        """Return the old and new value of each file that a step wrote, this time or the last."""
        compared = []
        for path in list(dict.fromkeys([*record.details.wrote, *earlier]))[:_MOST_SHOWN]:
            old_digest, old_value = earlier.get(path, (MISSING, None))
            is_same = self._host.digests.of(path) == old_digest
            compared.append({"name": path, "old": old_value, "new": file_value(self._host, path), "same": is_same})
        return compared

    def _report(self, step: Step, outcome: str, reason: str, outputs: list[dict[str, Any]] | None = None) -> None:
        """Each run is reported. A step that did not run is reported once, however many recipes hold it."""
        if outcome in ("ran", "failed") or step.call not in self._reported_calls:
            self._reported_calls.add(step.call)
            report = {"step": step.label(500), "outcome": outcome, "reason": reason, "outputs": outputs or []}
            self.reports.append(report)


def _wanted_outputs(recipe: Recipe, step: Step) -> list[str]:
    """Return those of a step's outputs that are the recipe's result, or lie in it if that is a folder."""
    final = recipe.final_digests()
    inside = (path for path in step.writes if f"{path}/".startswith(f"{recipe.path}/"))
    return [path for path in inside if step.writes[path] and final[path] != MISSING]
