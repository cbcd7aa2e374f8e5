"""Telling from files and records alone whether a result still holds. Nothing here runs a task or project code."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from scouthost import Caller, Host, ParameterError
from scouthost_jobs.results.changes import Change, blind_spot, root_causes
from scouthost_jobs.results.claims import Claim, Evidence, Verdict
from scouthost_jobs.results.conventions import copies_files
from scouthost_jobs.results.history import JobHistory
from scouthost_jobs.results.lineage import OUT_OF_REACH, Lineage
from scouthost_jobs.results.recipes import MISSING, Recipe, Step

CURRENT = Verdict("current")
_DEEPEST_CITATION = 100


class Checker:
    """Checks claims and files as they are now. It remembers what it has seen, so make a new one after any change."""

    def __init__(self, host: Host, history: JobHistory | None = None) -> None:
        self.host = host
        self.lineage = Lineage(host, history=history)
        self._lineages = {host.root: self.lineage}
        self._verdicts: dict[Path, Verdict] = {}
        # The claims that are being checked, each cited by the one before it.
        self._trail: list[Path] = []

    @cached_property
    def claims(self) -> dict[Path, Claim]:
        """Every plugin's claims, by their files."""
        return {claim.file: claim for claim in self.host.plugins.collect("scouthost_claims", host=self.host, file=None)}

    def claim_at(self, file: Path) -> Claim | None:
        """Return the claim whose text a file holds, if it holds one. The others are not loaded for this."""
        if "claims" in vars(self):
            return self.claims.get(file)
        return next(iter(self.host.plugins.collect("scouthost_claims", host=self.host, file=file)), None)

    def cited_claim(self, evidence: Evidence) -> Claim | None:
        """Return the claim that an item of evidence is, if it is one."""
        return self.claim_at(Path(os.path.normpath(evidence.project / evidence.file))) if evidence.file else None

    def check_claim(self, claim: Claim) -> Verdict:
        """Return the worst state among a claim's evidence, with the causes of each item that is in that state."""
        if claim.file not in self._verdicts:
            self._trail.append(claim.file)
            try:
                self._verdicts[claim.file] = self._check_claim(claim)
            finally:
                self._trail.pop()
        return self._verdicts[claim.file]

    def check_evidence(self, claim: Claim, evidence: Evidence) -> Verdict:
        """Return whether one item holds. Each cause completes a sentence that starts with the item."""
        try:
            lineage = self._lineage_of(claim, evidence.project)
            verdict = self._check_job(lineage, evidence) if evidence.job else self._check_file(lineage, evidence)
        except ParameterError as error:
            return _cannot_be_checked(str(error))
        if evidence.fault and verdict.state == "current":
            return _cannot_be_checked(evidence.fault)
        return verdict

    def check_recipe(self, recipe: Recipe) -> Verdict:
        """Return whether a recipe's sources, and the files between them and its result, are as it knows them."""
        if changes := root_causes(recipe, self.lineage):
            return Verdict.stale(*map(str, changes))
        if reason := blind_spot(recipe, self.lineage):
            return Verdict.uncheckable(reason)
        return CURRENT

    def written_files(self) -> Iterator[Recipe]:
        """Yield the recipe of each file in the project that is still as a job left it."""
        for path in self.lineage.paths():
            digest = self.lineage.digest(path)
            if self.lineage.was_written((path, digest)):
                yield self.lineage.recipe_for_file(path, digest, with_value=False)

    def derived_files(self) -> Iterator[Recipe]:
        """Yield the recipe of each file in the project that was made from others, and has not been edited since."""
        return (recipe for recipe in self.written_files() if recipe.is_derived and not _is_a_snapshot(recipe))

    def _check_claim(self, claim: Claim) -> Verdict:
        if claim.fault:
            return Verdict.uncheckable(claim.fault)
        if not claim.evidence:
            return Verdict("without evidence")
        causes: dict[str, list[str]] = {"stale": [], "uncheckable": []}
        for evidence in claim.evidence:
            verdict = self.check_evidence(claim, evidence)
            for cause in verdict.causes:
                causes[verdict.state].append(f"{evidence} {cause}")
        if causes["stale"]:
            return Verdict.stale(*causes["stale"])
        if causes["uncheckable"]:
            return Verdict.uncheckable(*causes["uncheckable"])
        return CURRENT

    def _check_file(self, lineage: Lineage, evidence: Evidence) -> Verdict:
        assert evidence.file
        now = lineage.digest(evidence.file)
        if now == OUT_OF_REACH:
            # This raises the error that names the grant.
            self.host.access.check_read(evidence.project / evidence.file)
        causes = [change.as_predicate("was made from") for change in _changes_behind(evidence.recipe, lineage)]
        if now == MISSING:
            # A clone need not have what can be made again. Where the file was made, its absence is news.
            if evidence.recipe is None or lineage.was_written((evidence.file, evidence.digest)):
                causes.append("is gone")
        elif now != evidence.digest:
            causes.append("has changed")
        if causes:
            return Verdict.stale(*causes)
        if cited := self.cited_claim(evidence):
            return self._check_cited_claim(cited)
        return _current_if_all_is_seen(evidence.recipe, lineage)

    def _check_cited_claim(self, cited: Claim) -> Verdict:
        if cited.file in self._trail:
            return CURRENT
        if len(self._trail) > _DEEPEST_CITATION:
            return _cannot_be_checked(f"claims cite each other over {_DEEPEST_CITATION} deep")
        state, causes = self.check_claim(cited)
        if state in ("stale", "uncheckable"):
            return Verdict(state, [f"is a claim that is {state}: {cause}" for cause in causes])
        return CURRENT

    def _check_job(self, lineage: Lineage, evidence: Evidence) -> Verdict:
        assert evidence.job
        recipe = evidence.recipe or _recipe_from_files(evidence)
        if changes := _changes_behind(recipe, lineage):
            return Verdict.stale(*(change.as_predicate("read") for change in changes))
        jobs = lineage.host.jobs
        record = jobs.follow(evidence.job) if jobs.id_meant_by(evidence.job) else None
        if record is None:
            # A clone has neither the job nor its pin, and can make the result again by the recipe.
            if evidence.recipe is None or jobs.pins.get(evidence.job) is not None:
                return Verdict.stale("is no longer recorded")
        elif record.status == "missing":
            return Verdict.stale("has a result that is gone or altered")
        elif record.digest != evidence.digest:
            return Verdict.stale("now has another result")
        return _current_if_all_is_seen(recipe, lineage)

    def _lineage_of(self, claim: Claim, project: Path) -> Lineage:
        """For a client, a stored claim may lead only to the project of its own store, or to one that tools may read."""
        if project == self.host.root:
            return self.lineage
        access = self.host.access
        if self.host.caller.client is not None and not Path(access.resolve(project)).is_relative_to(claim.home):
            access.check_read(project)
        if project not in self._lineages:
            theirs = Host(project, caller=Caller(observer=self.host.caller.observer))
            self._lineages[project] = Lineage(theirs, self.host)
        return self._lineages[project]


def _changes_behind(recipe: Recipe | None, lineage: Lineage) -> list[Change]:
    """Return a stored recipe's root causes, unless someone has since made the same result by the same calls."""
    changes = root_causes(recipe, lineage) if recipe else []
    if recipe and changes and recipe.steps[-1].task:
        latest = lineage.latest(recipe)
        if latest.steps and not root_causes(latest, lineage) and not blind_spot(latest, lineage):
            return []
    return changes


def _current_if_all_is_seen(recipe: Recipe | None, lineage: Lineage) -> Verdict:
    reason = blind_spot(recipe, lineage) if recipe else None
    return _cannot_be_checked(reason) if reason else CURRENT


def _cannot_be_checked(reason: str) -> Verdict:
    return Verdict.uncheckable(f"cannot be checked: {reason}")


def _recipe_from_files(evidence: Evidence) -> Recipe:
    """A job that was cited before recipes were kept has only its input files. A step without a task stands for it."""
    reads = {f"file {path}": digest for path, digest in evidence.files.items()}
    return Recipe(None, evidence.digest, [Step(workflow="", task="", inputs={}, reads=reads)])


def _is_a_snapshot(recipe: Recipe) -> bool:
    """Return whether a file is a plain copy of a source. People make one in order to keep it while they edit that."""
    if len(recipe.steps) != 1:
        return False
    [step] = recipe.steps
    is_copying = copies_files(step.inputs.get("cmd", "")) if step.is_command else step.task == "copy"
    return is_copying and recipe.digest in step.reads.values()
