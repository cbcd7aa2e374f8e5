"""Which job made each file from what, as far back as the project's sources."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import attrs

from scouthost import Host, JobRecord, ParameterError
from scouthost_jobs.results.history import JobHistory
from scouthost_jobs.results.portable import job_placeholder
from scouthost_jobs.results.recipes import MISSING, OWN_WORKFLOW, Recipe, Step, Version, path_in
from scouthost_jobs.results.steps import (
    Made,
    file_value,
    is_authored,
    private_state,
    result_digest,
    result_value,
    step_of,
)

OUT_OF_REACH = "out of reach"
"""The state of a fact about a path that the caller may not look at."""

_DEEPEST = 150


class Lineage:
    """What the job store knows of the project's files. It remembers the states that it has looked up.

    Args:
        host: Of the project.
        looker: The host through which files are looked at, which keeps its caches out of another project.
        history: What has already been read of the project's job store.
    """

    def __init__(self, host: Host, looker: Host | None = None, history: JobHistory | None = None) -> None:
        self.host = host
        self._looker = looker or host
        self._history = history or JobHistory(host)
        self._writers: Mapping[Version, Sequence[str]] | None = None
        self._made: dict[str, tuple[JobRecord, Made]] = {}
        self._states: dict[str, str] = {}
        self._runs: dict[tuple[str, str], list[JobRecord]] = {}

    def forget_states(self) -> None:
        """Look at the files and the job store anew, after something has run."""
        self._states, self._runs, self._writers = {}, {}, None

    def digest(self, path: str) -> str:
        """Return a path's present digest, or `missing`."""
        return self.state(f"file {path}", "")

    def state(self, fact: str, recorded: str) -> str:
        """Return a fact's present state, in the form of the recorded one."""
        if fact.startswith("private "):
            now = private_state(self._looker, self.digest(path_in(fact)))
            is_recorded_here = now.split()[0] == recorded.partition(" ")[0]
            return now if is_recorded_here else recorded
        # A job knows a folder that it opened, and a file too large to digest, by something other than a digest.
        if fact.startswith("file ") and recorded.startswith(("stamp ", "folder", "present")):
            return self._look(fact, by_digest=False)
        if fact not in self._states:
            self._states[fact] = self._look(fact, by_digest=fact.startswith("file "))
        return self._states[fact]

    def _look(self, fact: str, *, by_digest: bool) -> str:
        subject = path_in(fact)
        path = os.path.join(self.host.root, subject)
        if not self._may_look_at(path):
            return OUT_OF_REACH
        if by_digest:
            return self._looker.digests.of(path)
        return self._looker.facts.state(fact.removesuffix(subject) + path)

    def _may_look_at(self, path: str) -> bool:
        """A stored recipe may name any path. For a client, only this project and what tools may read are looked at."""
        if self._looker.caller.client is None:
            return True
        access = self._looker.access
        try:
            real = access.resolve(path)
        except ParameterError:
            return False
        return f"{real}/".startswith(f"{self.host.root}/") or access.may_read(real)

    def paths(self) -> list[str]:
        """Return each path that a job has ever written."""
        return sorted({path for path, _ in self._index()})

    def digests_of(self, path: str) -> list[str]:
        """Return the digest of each content that jobs have given a path."""
        return [digest for written, digest in self._index() if written == path]

    def was_written(self, version: Version) -> bool:
        return version in self._index()

    def writers(self, version: Version) -> Iterator[tuple[JobRecord, Made]]:
        """Yield the jobs that gave a path this content, the latest first, even if they only wrote it down."""
        return filter(None, map(self._made_by, reversed(self._index().get(version, ()))))

    def holds(self, step: Step) -> bool:
        """Return whether the files that a step read itself are as they were, but for those that it changed."""
        for fact, state in step.reads.items():
            if not fact.startswith(("file ", "code ", "private ")) or path_in(fact) in step.writes:
                continue
            if self.state(fact, state) != state:
                return False
        return True

    def best_run(self, made: Made) -> Made:
        """Return a job's step if it holds; else a recent run of the same call with the same result, if one does."""
        step = made.step
        if self.holds(step):
            return made
        for record in self._recent_runs(step):
            if result_digest(record) != step.result:
                continue
            other = self.made(record)
            if other.step.call == step.call and self.holds(other.step):
                return other
        return made

    def _recent_runs(self, step: Step) -> list[JobRecord]:
        key = self.host.project.name if step.workflow == OWN_WORKFLOW else step.workflow, step.task
        if key not in self._runs:
            records = map(self.host.jobs.read, self._history.recent(*key))
            self._runs[key] = [record for record in records if record and record.status == "done"]
        return self._runs[key]

    def latest(self, recipe: Recipe) -> Recipe:
        """Return a recipe with each step's best run, since someone may have made its result again by themselves."""
        builder = _Builder(self, recipe)
        if recipe.is_in_store:
            builder.add_job(Made(recipe.steps[-1], []))
        else:
            builder.add_version((str(recipe.path), recipe.digest))
        return attrs.evolve(recipe, steps=builder.finish(keeps_result=recipe.is_in_store))

    def recipe_for_file(self, path: str, digest: str, *, with_value: bool = True) -> Recipe:
        """Return how a file came by this content. Without `with_value`, the file itself is not read."""
        builder = _Builder(self, None)
        if (id := self.host.jobs.id_of(path)) and (record := self.host.jobs.read(id)):
            builder.add_job(self.made(record))
            portable = path.replace(id, job_placeholder(result_digest(record)))
            return Recipe(portable, digest, builder.finish(keeps_result=True), file_value(self.host, path))
        builder.add_version((path, digest))
        value = file_value(self.host, path) if with_value and self.digest(path) == digest else None
        return Recipe(path, digest, builder.finish(keeps_result=False), value)

    def recipe_for_job(self, record: JobRecord) -> Recipe:
        """Return how a job's result is made."""
        # Whoever cites `run_task` means the job that it ran.
        if record.details.task == "run_task" and (children := record.details.children):
            record = self.host.jobs.read(children[-1]) or record
        builder = _Builder(self, None)
        builder.add_job(self.made(record))
        return Recipe(None, result_digest(record), builder.finish(keeps_result=True), result_value(self.host, record))

    def made(self, record: JobRecord) -> Made:
        """Return a job as a step."""
        if record.id not in self._made:
            self._made[record.id] = record, step_of(self.host, record)
        return self._made[record.id][1]

    def _made_by(self, id: str) -> tuple[JobRecord, Made] | None:
        if id not in self._made and (record := self.host.jobs.read(id) if self.host.jobs.id_meant_by(id) else None):
            self.made(record)
        return self._made.get(id)

    def _index(self) -> Mapping[Version, Sequence[str]]:
        if self._writers is None:
            self._writers = self._history.writers()
        return self._writers


class _Builder:
    """Gathers the steps of one recipe, each after those that it rests on.

    Given a stored recipe to be `like`, it takes only runs of that recipe's calls, or else its own steps.
    """

    def __init__(self, lineage: Lineage, like: Recipe | None) -> None:
        self._lineage = lineage
        self._like = like
        # Each step as it was recorded, with the form that it has in the recipe.
        self._steps: dict[Step, Step] = {}
        # The steps whose inputs are being followed. None of them can have made its own input.
        self._trail: list[Step] = []
        self._is_derived: dict[Version, bool] = {}

    def finish(self, *, keeps_result: bool) -> list[Step]:
        """Return the steps. One keeps its result's digest only if that is used, since an id or a time may be in it."""
        steps = list(self._steps.values())
        used = {digest for step in steps for digest in step.uses}
        last = steps[-1] if keeps_result else None
        return [step if step is last or step.result in used else attrs.evolve(step, result=None) for step in steps]

    def add_job(self, made: Made) -> None:
        """Add the steps that make a job's result."""
        best = self._lineage.best_run(made)
        if best.step not in self._trail:
            self._add(best)

    def add_version(self, version: Version) -> bool:
        """Add the steps that make a version of a file, and return whether there are any. If not, it is a source."""
        if version not in self._is_derived:
            made = self._choose_maker(version) if len(self._trail) < _DEEPEST else None
            is_derived = made is not None and not self._is_an_edited_source(version, made.step)
            self._is_derived[version] = is_derived
            if made and is_derived:
                self._add(made)
            elif os.path.isdir(os.path.join(self._lineage.host.root, version[0])):
                self._add_content_of(version[0])
        return self._is_derived[version]

    def _add(self, made: Made) -> None:
        step = made.step
        if step in self._steps:
            return
        with self._following(step):
            consumed = self._sources_consumed_by(step)
            for version in step.files_read():
                self.add_version(version)
            for record in made.used:
                self.add_job(self._lineage.made(record))
            if self._like and not made.used:
                for known in self._like.steps:
                    if known.result in step.uses:
                        self.add_job(Made(known, []))
        self._steps[step] = _after_its_edits(step, consumed) if consumed else step

    @contextmanager
    def _following(self, step: Step) -> Iterator[None]:
        self._trail.append(step)
        try:
            yield
        finally:
            self._trail.pop()

    def _sources_consumed_by(self, step: Step) -> list[Version]:
        return [version for version in step.files_consumed() if not self.add_version(version)]

    def _is_an_edited_source(self, version: Version, step: Step) -> bool:
        """Return whether a step only edited, moved or unpacked a source, and so left this version as the source."""
        with self._following(step):
            consumed = dict(self._sources_consumed_by(step))
        if not consumed:
            return False
        path, digest = version
        has_removed_all_it_read = all(step.writes.get(read, "") is None for read, _ in step.files_read())
        return path in consumed or digest in consumed.values() or has_removed_all_it_read

    def _add_content_of(self, folder: str) -> None:
        for path in self._lineage.paths():
            if path.startswith(f"{folder}/") and (digest := self._lineage.digest(path)) != MISSING:
                self.add_version((path, digest))

    def _choose_maker(self, version: Version) -> Made | None:
        """Several runs may have given the same bytes. The best is the latest of the same call that still holds."""
        path, digest = version
        known = self._like.maker_of(version) if self._like else None
        candidates: list[Made] = []
        for record, made in self._lineage.writers(version):
            if made.step in self._trail or made.step.writes.get(path) != digest:
                continue
            if known and made.step.call != known.call:
                continue
            if is_authored(made.step, record):
                break
            if not candidates or made.step.call == candidates[0].step.call:
                if self._lineage.holds(made.step):
                    return made
                candidates.append(made)
        if known and known not in self._trail and not candidates:
            return Made(known, [])
        return candidates[0] if candidates else None


def _after_its_edits(step: Step, consumed: Sequence[Version]) -> Step:
    """Return a step such as `sed -i ... sum.py && python sum.py` as resting on the sources as it left them."""
    reads, writes = dict(step.reads), dict(step.writes)
    for path, _ in consumed:
        if digest := writes.pop(path):
            reads[f"file {path}"] = digest
        else:
            del reads[f"file {path}"]
            step = attrs.evolve(step, is_blind=True, one_off=f"it used up {path}")
    return attrs.evolve(step, reads=reads, writes=writes)
