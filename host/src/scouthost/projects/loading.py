"""Having a new worker load a project, which may end or hang it, and working out what its description rests on."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from scouthost.base.digests import digest_json
from scouthost.base.errors import DefinitionError, TaskError
from scouthost.observations.facts import MISSING, NEVER, UNSET, Seen
from scouthost.observations.summary import Summary
from scouthost.projects.interpreter import ENVIRONMENTS
from scouthost.projects.worker import LOAD, LOADING_VARIABLE, Session, Watching, Worker, WorkerLost
from scouthost.startup import python_path

if TYPE_CHECKING:
    from scouthost.host import Host
    from scouthost.projects.project import Project

# Loading workflow.py is no experiment, as a draft is, and may well read a model or a large table.
_WORKFLOWS_SHARE = 15
_SECONDS_UNTIL_RETRY = 600


class _Progress:
    """Follows which of the project's files is running, to name the one that ends the worker or never finishes."""

    def __init__(self, limit: float) -> None:
        self.running: list[str] = []
        self.begun: set[str] = set()
        self._limit = limit
        self._deadline = float("inf")

    def hear(self, message: list[Any] | None) -> None:
        match message:
            case ["running", None]:
                self.running.pop()
            case ["running", file]:
                if not self.running:
                    self._allowed = self._limit * (1 if file.startswith("share/") else _WORKFLOWS_SHARE)
                    self._deadline = time.monotonic() + self._allowed
                self.running.append(file)
                self.begun.add(file)
        if self.running and time.monotonic() > self._deadline:
            raise TimeoutError(
                f"it had not loaded after {self._allowed:g} s. Move slow work into a task, or raise load_timeout under "
                "[project] in plugins.toml."
            )


def describe_in_new_worker(project: Project, host: Host) -> tuple[dict[str, Any], Worker]:
    """Return a project's description as data, and the worker that made it. Files that stop the load are left out."""
    skipped: dict[str, str] = {}
    suspects: set[str] = set()
    expires = None
    while True:
        progress = _Progress(host.project_settings["load_timeout"])
        worker = _start(project, host, watch="trace")
        try:
            with worker.open(host, LOAD) as session:
                loaded = _load(session, project, skipped, progress, to_describe=True)
                data = _with_grounds(loaded, project, host, worker.environment, suspects)
                data |= {"skipped": skipped, "expires": expires}
                session.call("remember", {"data": data, "can_fork": worker.can_fork})
                return data, worker
        except (WorkerLost, TimeoutError) as error:
            worker.end()
            if not progress.running:
                raise TaskError(
                    f"The worker for {project.root} {error} before it had loaded. See its stderr."
                ) from None
            if isinstance(error, TimeoutError):  # it may have been only a cold disk
                expires = time.time() + _SECONDS_UNTIL_RETRY
            reason = f"while it loaded, its process {error}. Move that work into a task."
            skipped[progress.running[-1]] = str(error) if isinstance(error, TimeoutError) else reason
            suspects |= progress.begun


def load_in_new_worker(project: Project, host: Host, data: Mapping[str, Any], *, watch: Watching) -> Worker:
    """Return another worker for a project that is described already."""
    progress = _Progress(host.project_settings["load_timeout"])
    worker = _start(project, host, watch)
    try:
        with worker.open(host, LOAD) as session:
            _load(session, project, data["skipped"], progress, to_describe=False)
            session.call("remember", {"data": data, "can_fork": worker.can_fork})
    except (WorkerLost, TimeoutError) as error:
        worker.end()
        cause = error if isinstance(error, TimeoutError) else f"its process {error}."
        raise TaskError(f"{[*progress.running[-1:], 'The project'][0]} did not load this time: {cause}") from None
    files = {
        fact: state for fact, state in (data["sources"] | data["loaded"]).items() if not fact.startswith("variable ")
    }
    worker.is_behind = not host.facts.hold(files)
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
    arguments = {"address": project.address or ".", "skipped": skipped, "to_describe": to_describe}
    loaded = session.call("load", arguments, progress.hear)
    session.worker.method, session.worker.can_fork = loaded["method"], loaded["can_fork"]
    return loaded


def _with_grounds(
    loaded: Mapping[str, Any], project: Project, host: Host, environment: Mapping[str, str], suspects: set[str]
) -> dict[str, Any]:
    """Add to a description the facts that it rests on, and those among them that count for its jobs."""
    data: dict[str, Any] = loaded["described"]
    facts, relative = host.facts, host.access.relative
    sources = {facts.path_of(fact.removeprefix("file ")) for fact in data["sources"]}
    searched = set(data.pop("searched"))

    def is_import(path: str) -> bool:
        return path in sources or (path in searched and "list" not in loaded["report"]["touches"][path]["uses"])

    with_times = any(task.get("with_times") for task in data["tasks"])
    summary = Summary(loaded["report"], facts, environment, is_import, with_times)
    others = [
        *(f"file {relative(project.root / name)}" for name in suspects),
        *(f"file {relative(project.root / name / 'pyvenv.cfg')}" for name in ENVIRONMENTS),
        *(f"listing {relative(site)}" for site in data.pop("sites")),
        *(f"metadata {relative(file)}" for file in (data.pop("program"), *loaded["hooks"])),
    ]
    data["loaded"] = summary.seen
    data["asked"] |= {fact: facts.state(fact) for fact in others if fact not in data["asked"]}
    data["is_reflective"] = summary.is_reflective
    data["python_path"] = digest_json(python_path(with_startup=False))[:8]
    data["network"] = summary.network
    data["parts"] = _as_parts(summary.seen)
    return data | {"id": digest_json(data)[:32]}


def _as_parts(seen: Seen) -> dict[str, str]:
    """Return what loading read, as parts of a task's code.

    What was absent is left out: if it appears the project loads again, and then it is among the parts.
    """
    parts = {}
    for fact, state in seen.items():
        kind, _, subject = fact.partition(" ")
        if state not in (MISSING, UNSET) and kind not in ("output", "presence"):
            name = f"package {os.path.basename(subject)}" if kind == "package" else fact
            parts[name] = os.urandom(8).hex() if state == NEVER else state
    return parts
