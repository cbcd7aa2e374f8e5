"""`scouthost job wait`, `log` and `cancel`: following a job that another process runs."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from pathlib import Path

import click

from scouthost import Host, JobRecord, TaskError
from scouthost.cli import complete_job, pass_host, print_text

_TICK = 0.05
_SECONDS = click.FloatRange(min=0)


class Followed:
    """A job, and the detached run that was started for it, if there is one."""

    def __init__(self, host: Host, reference: str) -> None:
        self._store = store = host.jobs
        id = store.id_meant_by(reference)
        self.id = id if id and store.launch(id).state() else store.get(reference).id
        self._launch = store.launch(self.id)

    @property
    def record(self) -> JobRecord | None:
        return self._store.follow(self._launch.job or self.id)

    @property
    def log(self) -> Path | None:
        """A detached run's log has the lines of every job of its graph, and all that they printed."""
        if self._launch.state():
            return Path(self._launch.log_path)
        return record.log if (record := self.record) and record.log.exists() else None

    def running_since(self) -> dict[str, float]:
        """The start of each run that has not ended, by its lock."""
        runs = {}
        if self._launch.is_running and (state := self._launch.state()):
            runs[self._launch.lock_path] = state.start
        if (record := self.record) and record.status == "running":
            runs[f"{record.path}.lock"] = record.details.start
        return runs

    def request_cancel(self) -> None:
        """Ask it to stop, without waiting. Stopping a detached run stops its job too."""
        for lock_path, start in list(self.running_since().items())[:1]:
            self._store.request_cancel(lock_path, start)

    def failure(self) -> str | None:
        """Why it has no result, now that it has ended."""
        if (state := self._launch.state()) and state.error:
            return state.error
        if (record := self.record) and record.status == "done":
            return None
        if record and record.details.error:
            return record.details.error.message
        return f"The job {self.id} is {record.status if record else 'aborted'}. Run it again."


@click.command()
@click.argument("jobs", nargs=-1, required=True, shell_complete=complete_job)
@click.option("--timeout", type=_SECONDS, metavar="SECONDS", help="Give up after this long. The jobs go on.")
@pass_host
def wait(host: Host, jobs: tuple[str, ...], timeout: float | None) -> None:
    """Wait until JOBS have ended, and print the path of each result. It exits with 1 if one has none."""
    followed = [Followed(host, job) for job in jobs]
    if running := _outlasting(timeout, followed, lambda job: bool(job.running_since())):
        raise TaskError(f"Still running after {timeout:g} s: {running}. Wait again, or cancel.")
    failures = [job.failure() for job in followed]
    for job, failure in zip(followed, failures, strict=True):
        if failure is None and (record := job.record):
            print_text(str(record.path))
    if any(failures):
        raise TaskError("\n".join(filter(None, failures)))


@click.command()
@click.argument("job", shell_complete=complete_job)
@click.option("--follow", "-f", is_flag=True, help="Go on printing until the job has ended.")
@pass_host
def log(host: Host, job: str, follow: bool) -> None:
    """Print what JOB has logged. For a detached job: all that its run has logged and printed."""
    followed, shown = Followed(host, job), 0
    while True:
        goes_on = follow and followed.running_since()
        if (path := followed.log) and path.exists():
            with path.open("rb") as file:
                file.seek(shown)
                while chunk := file.read(1 << 20):
                    shown += sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()
        if not goes_on:
            break
        time.sleep(_TICK)
    if not shown and (record := followed.record):  # a `read` job has its lines only in its record
        print_text("\n".join(record.details.messages))


@click.command()
@click.argument("jobs", nargs=-1, required=True, shell_complete=complete_job)
@click.option("--timeout", type=_SECONDS, default=30, show_default=True, metavar="SECONDS", help="How long to wait.")
@pass_host
def cancel(host: Host, jobs: tuple[str, ...], timeout: float) -> None:
    """Stop JOBS, and wait until they have stopped. A server or a script that runs one of them goes on."""
    asked = {job: job.running_since() for job in [Followed(host, each) for each in jobs]}
    for job in asked:
        job.request_cancel()
    if running := _outlasting(timeout, list(asked), lambda job: bool(asked[job].items() & job.running_since().items())):
        raise TaskError(
            f"Asked to stop, but still running after {timeout:g} s: {running}. A task that cannot be interrupted stops "
            "at its next context.check_cancelled(). `scouthost job info --json` names its process."
        )
    for job, runs in asked.items():
        if not runs:
            print_text(f"{job.id} had already ended.")
        elif job.failure():
            print_text(f"Cancelled {job.id}")
        else:
            print_text(f"{job.id} has stopped, and left a result.")


def _outlasting(timeout: float | None, jobs: list[Followed], is_running: Callable[[Followed], bool]) -> str:
    """Wait for jobs to end, and name those that did not in time."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    while (jobs := list(filter(is_running, jobs))) and time.monotonic() < deadline:
        time.sleep(_TICK)
    return ", ".join(job.id for job in jobs)
