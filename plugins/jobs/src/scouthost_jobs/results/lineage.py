"""Which job made each file from what, as far back as the project's sources."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import attrs

from scouthost import Host, JobRecord
from scouthost_jobs.results.history import JobHistory
from scouthost_jobs.results.recipes import MISSING, OWN_WORKFLOW, Recipe, Step, placeholder
from scouthost_jobs.results.steps import Made, file_value, is_authored, result_digest, result_value, step_of

Version = tuple[str, str]
"""A path with a digest. Lineage goes by content, so an undo brings a file's earlier maker back with it."""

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

    def forget_states(self) -> None:
        """Look at the files and the job store anew, after something has run."""
        self._states, self._writers = {}, None

    def digest(self, path: str) -> str:
        """Return a path's present digest, or `missing`."""
        return self.state(f"file {path}", "")

    def state(self, fact: str, recorded: str) -> str:
        """Return a fact's present state, in the form of the recorded one."""
        kind, _, subject = fact.partition(" ")
        names, _, subject = subject.partition(" ") if kind == "code" else ("", "", subject)
        path = f"{self.host.root}/{subject}" if not subject.startswith("/") else subject
        if kind == "file" and recorded.startswith("stamp "):  # of a file that was too large to digest
            return self._looker.facts.state(f"file {path}")
        if fact not in self._states:
            absolute = f"code {names} {path}" if kind == "code" else f"{kind} {path}"
            self._states[fact] = self._looker.digests.of(path) if kind == "file" else self._looker.facts.state(absolute)
        return self._states[fact]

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
            is_its_own = fact.removeprefix("file ") in step.writes
            if fact.startswith(("file ", "code ")) and not is_its_own and self.state(fact, state) != state:
                return False
        return True

    def best_run(self, made: Made) -> Made:
        """Return a job's step if it holds; else a recent run of the same call with the same result, if one does."""
        step, jobs = made.step, self.host.jobs
        if self.holds(step):
            return made
        workflow = self.host.project.name if step.workflow == OWN_WORKFLOW else step.workflow
        for record in filter(None, map(jobs.read, self._history.recent(workflow, step.task))):
            if record.status == "done" and result_digest(record) == step.result:
                other = self.made(record)
                if other.step.call == step.call and self.holds(other.step):
                    return other
        return made

    def latest(self, recipe: Recipe) -> Recipe:
        """Return a recipe with each step's best run, since someone may have made its result again by themselves."""
        builder = _Builder(self, recipe)
        if recipe.is_in_store:
            builder.add_job(Made(recipe.steps[-1], []))
        else:
            builder.add_version((str(recipe.path), recipe.digest))
        return attrs.evolve(recipe, steps=builder.finish(keeps_result=recipe.is_in_store))

    def recipe_for_file(self, path: str, digest: str) -> Recipe:
        """Return how a file came by this content."""
        builder = _Builder(self, None)
        if (id := self.host.jobs.id_of(path)) and (record := self.host.jobs.read(id)):
            builder.add_job(self.made(record))
            portable = path.replace(id, placeholder(result_digest(record)))
            return Recipe(portable, digest, builder.finish(keeps_result=True), file_value(self.host.root / path))
        builder.add_version((path, digest))
        value = file_value(self.host.root / path) if self.digest(path) == digest else None
        return Recipe(path, digest, builder.finish(keeps_result=False), value)

    def recipe_for_job(self, record: JobRecord) -> Recipe:
        """Return how a job's result is made."""
        # Whoever cites `run_task` means the job that it ran.
        if record.info["task"] == "run_task" and (children := record.info.get("children")):
            record = self.host.jobs.read(children[-1]) or record
        builder = _Builder(self, None)
        builder.add_job(self.made(record))
        return Recipe(None, result_digest(record), builder.finish(keeps_result=True), result_value(record))

    def made(self, record: JobRecord) -> Made:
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
        self._steps: dict[Step, None] = {}
        self._trail: list[Step] = []
        self._is_derived: dict[Version, bool] = {}

    def finish(self, *, keeps_result: bool) -> list[Step]:
        """Return the steps. One keeps its result's digest only if that is used, since an id or a time may be in it."""
        steps = list(self._steps)
        used = {digest for step in steps for digest in step.uses}
        last = steps[-1] if keeps_result else None
        return [step if step is last or step.result in used else attrs.evolve(step, result=None) for step in steps]

    def add_job(self, made: Made) -> None:
        if (best := self._lineage.best_run(made)).step not in self._trail:
            self._add(best, is_needed=True)

    def add_version(self, version: Version) -> bool:
        """Add the steps that make a version of a file, and return whether there are any. If not, it is a source."""
        if version not in self._is_derived:
            made = self._choose_maker(version) if len(self._trail) < _DEEPEST else None
            self._is_derived[version] = made is not None and self._add(made, is_needed=False)
            if made is None and (self._lineage.host.root / version[0]).is_dir():
                self._add_content_of(version[0])
        return self._is_derived[version]

    def _add(self, made: Made, *, is_needed: bool) -> bool:
        step = made.step
        if step in self._steps:
            return True
        self._trail.append(step)
        try:
            # What a step changed in place is gone. If that was a source, the step was an edit.
            consumed = [
                version for version in step.files_read() if step.writes.get(version[0], version[1]) != version[1]
            ]
            if not all(map(self.add_version, consumed)) and not is_needed:
                return False
            for version in step.files_read():
                self.add_version(version)
            for record in made.used:
                self.add_job(self._lineage.made(record))
            for known in self._like.steps if self._like and not made.used else ():
                if known.result in step.uses:
                    self.add_job(Made(known, []))
        finally:
            self._trail.pop()
        self._steps[step] = None
        return True

    def _add_content_of(self, folder: str) -> None:
        for path in self._lineage.paths():
            if path.startswith(f"{folder}/") and (digest := self._lineage.digest(path)) != MISSING:
                self.add_version((path, digest))

    def _choose_maker(self, version: Version) -> Made | None:
        """Several runs may have given the same bytes. The best is the latest of the same call that still holds."""
        known = self._known_maker(version)
        candidates: list[Made] = []
        for record, made in self._lineage.writers(version):
            if made.step in self._trail or version in made.step.files_read():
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

    def _known_maker(self, version: Version) -> Step | None:
        for step in reversed(self._like.steps if self._like else ()):
            if step.writes.get(version[0]) == version[1]:
                return step
        return None
