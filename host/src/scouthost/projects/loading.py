"""Having a new worker load a project, which may end or hang it, and working out what its description rests on."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from scouthost.base.digests import digest_json
from scouthost.base.errors import DefinitionError, TaskError
from scouthost.observations.facts import MISSING, NEVER, UNSET, Seen, subjects_of
from scouthost.observations.notebook import Report
from scouthost.observations.summary import Summary
from scouthost.projects.description import ProjectData
from scouthost.projects.protocol import LOAD, LOADING_VARIABLE, Watching
from scouthost.projects.worker import Session, Worker, WorkerLost
from scouthost.startup import python_path

if TYPE_CHECKING:
    from scouthost.host import Host
    from scouthost.projects.project import Project

# Loading workflow.py is no experiment, as a draft is, and may well read a model or a large table.
_WORKFLOWS_SHARE = 15
_SECONDS_UNTIL_RETRY = 600
_NOT_READ_FROM_FILES = ("variable ", "output ", "presence ")


class _Progress:
    """Follows which of the project's files is running, to name the one that ends the worker or never finishes.

    Attributes:
        running: The files that are running now, each imported by the one before it.
        begun: All that have begun.
    """

    def __init__(self, host: Host) -> None:
        self.running: list[str] = []
        self.begun: set[str] = set()
        self._limit = self._allowed = host.project_settings["load_timeout"]
        self._since = time.monotonic()

    def hear(self, message: list[Any] | None) -> None:
        match message:
            case ["running", None]:
                self.running.pop()
            case ["running", file]:
                # The clock is for one draft or for workflow.py, with all that it imports.
                if not self.running:
                    self._allowed = self._limit * (1 if file.startswith("share/") else _WORKFLOWS_SHARE)
                    self._since = time.monotonic()
                self.running.append(file)
                self.begun.add(file)

        if self.running and time.monotonic() - self._since > self._allowed:
            raise TimeoutError(
                f"it had not loaded after {self._allowed:g} s. Move slow work into a task, or raise load_timeout under "
                "[project] in plugins.toml."
            )


def describe_in_new_worker(project: Project, host: Host) -> tuple[ProjectData, Worker]:
    """Return a project's description, and the worker that made it. Files that stop the load are left out."""
    skipped: dict[str, str] = {}
    suspects: Seen = {}
    expires = None
    while True:
        progress, worker = _Progress(host), _start(project, host, watch="trace")
        try:
            with worker.open(host, LOAD) as session:
                answer = _load(session, project, skipped, progress, to_describe=True)
                data = _with_grounds(answer, host, worker)
                data = data._replace(asked={**suspects, **data.asked}, skipped=skipped, expires=expires)
                data = data._replace(id=digest_json(data.to_json())[:32])
                session.call("remember", data.to_json())
                return data, worker
        except (WorkerLost, TimeoutError) as error:
            worker.end()
            if not progress.running:
                message = f"The worker for {project.root} {error} before it had loaded. See its stderr."
                raise TaskError(message) from None

            if isinstance(error, TimeoutError):
                skipped[progress.running[-1]] = str(error)
                expires = time.time() + _SECONDS_UNTIL_RETRY  # it may have been only a cold disk
            else:
                skipped[progress.running[-1]] = f"while it loaded, its process {error}. Move that work into a task."
            # Any file that had run may be the real cause, so an edit to any of them earns another try.
            for file in progress.begun:
                fact = f"file {host.access.relative(project.root / file)}"
                suspects[fact] = host.facts.state(fact)


def load_in_new_worker(project: Project, host: Host, data: ProjectData, *, watch: Watching) -> Worker:
    """Return another worker for a project that is described already."""
    progress, worker = _Progress(host), _start(project, host, watch)
    try:
        with worker.open(host, LOAD) as session:
            _load(session, project, data.skipped, progress, to_describe=False)
            session.call("remember", data.to_json())
    except (WorkerLost, TimeoutError) as error:
        worker.end()
        culprit = progress.running[-1] if progress.running else "The project"
        cause = error if isinstance(error, TimeoutError) else f"its process {error}."
        raise TaskError(f"{culprit} did not load this time: {cause}") from None

    # It has loaded the files as they are now, which may no longer be as they were described.
    read = {fact: state for fact, state in data.loaded.items() if not fact.startswith(_NOT_READ_FROM_FILES)}
    worker.is_behind = not host.facts.hold({**data.sources, **read})
    return worker


def _start(project: Project, host: Host, watch: Watching) -> Worker:
    if os.environ.get(LOADING_VARIABLE) == str(project.root):
        raise DefinitionError(
            "A project cannot use its own tasks while it loads. Do that in a task, or under __main__."
        )
    return Worker.start(host, project.interpreter(), watch=watch)


def _load(
    session: Session, project: Project, skipped: Mapping[str, str], progress: _Progress, to_describe: bool
) -> Any:
    """Call `Resident.load`, and return its answer."""
    arguments = {"address": project.address or ".", "skipped": dict(skipped), "to_describe": to_describe}
    answer = session.call("load", arguments, progress.hear)
    session.worker.method = answer["method"]
    session.worker.can_fork = answer["can_fork"]
    return answer


def _with_grounds(answer: Mapping[str, Any], host: Host, worker: Worker) -> ProjectData:
    """Return the worker's description, with the facts that its loading was seen to rest on."""
    data, report = ProjectData.from_json(answer["project"]), Report.from_json(answer["report"])
    sources = set(map(host.facts.path_of, subjects_of("file", data.sources)))
    searched = set(answer["searched"])

    def is_import(path: str) -> bool:
        return path in sources or (path in searched and "list" not in report.touches[path].uses)

    summary = Summary(report, host.facts, worker.environment, is_import, data.with_times)
    return data._replace(
        loaded=summary.seen,
        parts=_as_parts(summary.seen),
        network=summary.network,
        is_reflective=summary.is_reflective,
        python_path=digest_json(python_path(with_startup=False))[:8],
    )


def _as_parts(seen: Seen) -> dict[str, str]:
    """Return what loading read, as parts of a task's code.

    What was absent is left out: if it appears the project loads again, and then it counts, as data or as code.
    """
    parts = {}
    for fact, state in seen.items():
        kind, _, subject = fact.partition(" ")
        if state in (MISSING, UNSET) or kind in ("output", "presence"):
            continue
        # A package counts wherever it is installed.
        name = f"package {os.path.basename(subject)}" if kind == "package" else fact
        # Nobody knows what was read of a file that changed meanwhile, so no other load may count as the same.
        parts[name] = os.urandom(8).hex() if state == NEVER else state
    return parts
