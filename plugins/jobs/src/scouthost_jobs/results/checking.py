"""Telling from files and records alone whether a result still holds. Nothing here runs a task or project code."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from scouthost import Caller, Host, ParameterError, name_some
from scouthost_jobs.results.claims import Claim, Evidence, Verdict
from scouthost_jobs.results.history import JobHistory
from scouthost_jobs.results.lineage import Lineage, Version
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
        self._trail: list[Path] = []

    @cached_property
    def claims(self) -> dict[Path, Claim]:
        """Every plugin's claims, by their files."""
        return {claim.file: claim for claim in self.host.plugins.collect("scouthost_claims", host=self.host, file=None)}

    def claim_at(self, file: Path) -> Claim | None:
        """Return the claim whose text a file holds, if it holds one."""
        if "claims" in vars(self):
            return self.claims.get(file)
        return next(iter(self.host.plugins.collect("scouthost_claims", host=self.host, file=file)), None)

    def check_claim(self, claim: Claim) -> Verdict:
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
            self._check_reach(claim, evidence)
            verdict = self._check_job(lineage, evidence) if evidence.job else self._check_file(lineage, evidence)
        except ParameterError as error:
            return Verdict("uncheckable", [f"cannot be checked: {error}"])
        if evidence.fault and verdict.state == "current":
            return Verdict("uncheckable", [f"cannot be checked: {evidence.fault}"])
        return verdict

    def check_recipe(self, recipe: Recipe, lineage: Lineage | None = None) -> Verdict:
        """Return whether a recipe's sources, and the files between them and its result, are as it knows them."""
        lineage = lineage or self.lineage
        causes = [cause for _, cause in changed_sources(recipe, lineage)]
        if not causes:
            final, used = final_digests(recipe), {path for step in recipe.steps for path, _ in step.files_read()}
            between = (path for path in final if path in used and path != recipe.path)
            causes = [f"{path} has changed" for path in between if lineage.digest(path) not in (final[path], MISSING)]
        if causes:
            return Verdict("stale", list(dict.fromkeys(causes)))
        if blind := [step for step in recipe.steps if step.is_blind]:
            return Verdict("uncheckable", [f"it is not known all that `{str(blind[0])[:100]}` read"])
        return CURRENT

    def derived_files(self) -> Iterator[Recipe]:
        """Yield the recipe of each file in the project that was made from others, and has not been edited since."""
        for path in self.lineage.paths():
            if self.lineage.was_written(version := (path, self.lineage.digest(path))):
                recipe = self.lineage.recipe_for_file(*version)
                if any(step.reads or step.uses for step in recipe.steps):
                    yield recipe

    def _check_stored(self, recipe: Recipe, lineage: Lineage) -> Verdict:
        verdict = self.check_recipe(recipe, lineage)
        if verdict.state == "stale" and recipe.steps[-1].task and (latest := lineage.latest(recipe)).steps:
            return CURRENT if self.check_recipe(latest, lineage).state == "current" else verdict
        return verdict

    def _check_claim(self, claim: Claim) -> Verdict:
        if claim.fault:
            return Verdict("uncheckable", [claim.fault])
        if not claim.evidence:
            return Verdict("without evidence")
        verdicts = [(evidence, self.check_evidence(claim, evidence)) for evidence in claim.evidence]
        for state in ("stale", "uncheckable"):
            if found := [(evidence, verdict) for evidence, verdict in verdicts if verdict.state == state]:
                causes = [f"{evidence} {cause}" for evidence, verdict in found for cause in verdict.causes]
                return Verdict(found[0][1].state, causes)
        return CURRENT

    def _check_file(self, lineage: Lineage, evidence: Evidence) -> Verdict:
        assert evidence.file
        now = lineage.digest(evidence.file)
        verdict = self._check_stored(evidence.recipe, lineage) if evidence.recipe else CURRENT
        causes = [_made_from(cause, "was made from") for cause in verdict.causes] if verdict.state == "stale" else []
        # A clone need not have what can be made again. Where the file was made, its absence is news.
        was_never_here = evidence.recipe and not lineage.was_written((evidence.file, evidence.digest))
        if now != evidence.digest and not (now == MISSING and was_never_here):
            causes.append("is gone" if now == MISSING else "has changed")
        if causes:
            return Verdict("stale", causes)
        return self._check_cited_claim(evidence) or _as_unchecked(verdict)

    def _check_cited_claim(self, evidence: Evidence) -> Verdict | None:
        file = Path(os.path.normpath(evidence.project / str(evidence.file)))
        if file in self._trail or (cited := self.claim_at(file)) is None:
            return None
        if len(self._trail) > _DEEPEST_CITATION:
            return Verdict("uncheckable", [f"cannot be checked: claims cite each other over {_DEEPEST_CITATION} deep"])
        state, causes = self.check_claim(cited)
        if state in ("stale", "uncheckable"):
            return Verdict(state, [f"is a claim that is {state}: {cause}" for cause in causes])
        return None

    def _check_job(self, lineage: Lineage, evidence: Evidence) -> Verdict:
        assert evidence.job
        jobs = lineage.host.jobs
        sources = {f"file {path}": digest for path, digest in evidence.files.items()}
        recipe = evidence.recipe or Recipe(
            None, evidence.digest, [Step(workflow="", task="", inputs={}, reads=sources)]
        )
        if (verdict := self._check_stored(recipe, lineage)).state == "stale":
            return Verdict("stale", [_made_from(cause, "read") for cause in verdict.causes])
        record = jobs.follow(evidence.job) if jobs.id_meant_by(evidence.job) else None
        if record is None:
            was_never_here = evidence.recipe and jobs.pins.get(evidence.job) is None
            return _as_unchecked(verdict) if was_never_here else Verdict("stale", ["is no longer recorded"])
        if record.status == "missing":
            return Verdict("stale", ["has a result that is gone or altered"])
        if record.digest != evidence.digest:
            return Verdict("stale", ["now has another result"])
        return _as_unchecked(verdict)

    def _lineage_of(self, claim: Claim, project: Path) -> Lineage:
        if project not in self._lineages:
            self._check_may_look(claim, project)
            theirs = Host(project, caller=Caller(observer=self.host.caller.observer))
            self._lineages[project] = Lineage(theirs, self.host)
        return self._lineages[project]

    def _check_reach(self, claim: Claim, evidence: Evidence) -> None:
        if self.host.caller.client is None:
            return
        paths = [*filter(None, [evidence.file]), *evidence.files]
        for step in evidence.recipe.steps if evidence.recipe else ():
            paths += [*step.writes, *map(path_in, step.reads)]
        for path in paths:
            self._check_may_look(claim, evidence.project / path)

    def _check_may_look(self, claim: Claim, path: Path) -> None:
        """Over MCP, a stored claim may not have us look at more than tools may, and the project of its own store."""
        if self.host.caller.client is not None and not Path(self.host.access.resolve(path)).is_relative_to(claim.home):
            self.host.access.check_read(path)


def changed_sources(recipe: Recipe, lineage: Lineage) -> Iterator[tuple[Step, str]]:
    """Yield each step that read something which no earlier step made and which has changed, with what that is."""
    made: set[Version] = set()
    for step in recipe.steps:
        for fact, state in step.reads.items():
            path = path_in(fact)
            if (path, state) in made or (now := lineage.state(fact, state)) == state:
                continue
            if fact.startswith("matches "):
                if cause := _changed_matches(recipe, step, path, state, now, lineage):
                    yield step, cause
            elif state != MISSING or path not in final_digests(recipe):
                change = "is gone" if now == MISSING else "has appeared" if state == MISSING else "has changed"
                yield step, f"the listing of {path} {change}" if fact.startswith("listing ") else f"{path} {change}"
        made.update((path, digest) for path, digest in step.writes.items() if digest)


def final_digests(recipe: Recipe) -> dict[str, str]:
    """Return the digest with which a recipe leaves each path that it writes or removes."""
    return {path: digest or MISSING for step in recipe.steps for path, digest in step.writes.items()}


def path_in(fact: str) -> str:
    return fact.split(" ", 2 if fact.startswith("code ") else 1)[-1]


def _changed_matches(recipe: Recipe, step: Step, pattern: str, then: str, now: str, lineage: Lineage) -> str | None:
    def is_downstream(path: str) -> bool:
        steps = lineage.recipe_for_file(path, lineage.digest(path)).steps
        return any(other.call == step.call for other in steps)

    folder, own = os.path.dirname(pattern), final_digests(recipe)
    before, after = ({os.path.join(folder, name) for name in names.split("/")[:-1]} for names in (then, now))
    # What is made from a step's outputs often lands beside its inputs, and is no new input for all that.
    if added := [path for path in sorted(after - before) if path not in own and not is_downstream(path)]:
        return f"{name_some(added, 3)} has appeared"
    # Any other pattern's files were read, and count by themselves.
    removed = sorted(before - after - own.keys()) if pattern.endswith("*") else []
    return f"{name_some(removed, 3)} is gone" if removed else None


def _made_from(cause: str, verb: str) -> str:
    """Turn `raw.csv has changed` into `read raw.csv, which has changed`."""
    subject, *change = cause.rsplit(" ", 2)
    if change[-1] == "appeared":
        return f"was made before {subject} appeared"
    return f"{verb} {subject}, which {' '.join(change)}"


def _as_unchecked(verdict: Verdict) -> Verdict:
    return verdict._replace(causes=[f"cannot be checked: {cause}" for cause in verdict.causes])
