"""Running a job in a process of its own, which outlives the command and its terminal."""

from __future__ import annotations

import json
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from scouthost.base.errors import Cancelled, ScouthostError, TaskError, explaining_storage_faults
from scouthost.base.locks import FileLock
from scouthost.host import Host
from scouthost.jobs.ids import random_tail
from scouthost.jobs.launch import Launch, RunState
from scouthost.processes.process import Process
from scouthost.processes.termination import cancel_on_term
from scouthost.tasks.caller import Observer

_PROGRESS_INTERVAL = 5.0


class Detached(NamedTuple):
    """A job and the keywords of its `run`, as JSON."""

    workflow: str
    task: str
    inputs: Mapping[str, Any]
    name: str
    options: Mapping[str, Any]


def detach(host: Host, request: Detached) -> str:
    """Start the run, and return the id by which to follow it. What is wrong with the graph is raised here."""
    job = host.job(request.workflow, request.task, **request.inputs).named(request.name)
    # A job that is to run anew must not be promised the id of the result that would have replayed.
    planned = job.plan(clean=request.options["clean"] or not request.options["cache"])[-1]
    id = planned.id.replace("*", random_tail())
    host.jobs.prepare(id)
    reading, writing = os.pipe()
    with tempfile.TemporaryFile() as given, open(reading, "rb") as printed:
        given.write(json.dumps([host.to_json(), id, request]).encode())
        given.seek(0)
        command = [sys.executable, "-P", "-u", "-m", "scouthost.jobs.detach", str(given.fileno())]
        try:
            # It gets a session of its own, so the terminal's end does not reach it.
            Process(command, cwd=host.root, stdout=writing, stderr=writing, pass_fds=[given.fileno()])
        finally:
            os.close(writing)
        # The pipe closes when the child turns to its log, by when it can be waited for and cancelled.
        said = printed.read().decode(errors="replace").strip()
    if said and not host.jobs.launch(id).is_running:
        raise TaskError(f"The detached run could not start. Run the job without --detach.\n{said}")
    return id


class _Log(Observer):
    def __init__(self) -> None:
        self._shown_at = time.monotonic()

    def log(self, job: str, message: str) -> None:
        print(f"{message}\n", end="")  # in one write, since threads log at once

    def warning(self, message: str) -> None:
        print(f"Warning: {message}")

    def progress(self, job: str, done: float, total: float | None, message: str) -> None:
        if time.monotonic() - self._shown_at > _PROGRESS_INTERVAL:
            self._shown_at = time.monotonic()
            print(f"{job.split('/')[1]}: {done:.10g}{f' of {total:.10g}' if total else ''} {message}".rstrip())


def main(descriptor: int) -> None:
    with open(descriptor, "rb") as given:
        description, id, request = json.load(given)
    host = Host.from_json(description, observer=_Log())
    launch = host.jobs.launch(id)
    lock = FileLock(launch.lock_path)
    while not lock.try_acquire():
        if launch.is_running:  # the same job has been detached already
            return
    try:
        launch.write_state(RunState(start := time.time()))
        cancel_on_term()
        with host.jobs.cancel_watch.watching(launch.lock_path, start, host.caller.cancel):
            _print_to(launch)
            launch.write_state(_run(host, id, Detached(*request), start))
    finally:
        lock.release()


def _print_to(launch: Launch) -> None:
    log = os.open(launch.log_path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND | os.O_NOFOLLOW, 0o666)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)
    sys.stdout = sys.stderr  # which can print any text


def _run(host: Host, id: str, request: Detached, start: float) -> RunState:
    job = None
    try:
        job = host.job(request.workflow, request.task, **request.inputs).named(request.name)
        job.execute(**request.options)
        # The id of a job that depends on what the world holds is known only now, so the promised path leads there.
        if (name := job.path.name) != os.path.basename(id):
            with suppress(FileExistsError):
                os.symlink(name, host.jobs.location(id))
        error = job.failure
    except (Cancelled, KeyboardInterrupt):
        error = "The run was cancelled."
    except Exception as raised:
        error = str(raised) if isinstance(raised, ScouthostError | OSError) else traceback.format_exc()
    if error:
        print(f"Error: {error}")
    return RunState(start, job.id if job and job.is_recorded else None, error)


if __name__ == "__main__":
    try:
        with explaining_storage_faults():
            main(int(sys.argv[1]))
    except ScouthostError as error:
        sys.exit(str(error))
