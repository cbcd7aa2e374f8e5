"""A command as a background job, for callers that cannot hold a handle: the CLI, MCP clients and agents."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from scouthost import Capture, Context, Host, JobRecord
from scouthost_delegate.background import Runner, stop_all
from scouthost_delegate.clock import ticks
from scouthost_delegate.commands.handle import MOST_LIVE, BashHandle, last_lines, prepare
from scouthost_delegate.errors import BadValue
from scouthost_delegate.identity import ROOT, caller_id
from scouthost_delegate.store import Store, new_id

JOBS = "Delegate/_command/"
_LOG = "output.log"
_LOG_LIMIT = 64 << 20
_LONGEST_TAIL = 20_000


def start(host: Host, command: str, cwd: Path | None, mode: str | None) -> dict[str, Any]:
    launch, confined = prepare(host, command, cwd, mode)
    store = Store(host)
    runner = Runner(store, new_id("command"))
    with runner.starting():
        if sum(each.is_alive() for each in Runner.all(store, "command")) > MOST_LIVE:
            raise BadValue(f"{MOST_LIVE} commands are running already. Wait for one, or kill it.")
        inputs = {"id": runner.id, "owner": caller_id(store), "command": command, "cwd": launch.cwd, "mode": mode}
        job = runner.start(host.to_json(), "_command", inputs)
    return {"job": job, "context": asdict(launch)} | ({"warning": confined.warning} if confined.warning else {})


def run(context: Context, command: str, cwd: str, mode: str | None) -> dict[str, Any]:
    """The background job itself."""
    with (context.files / _LOG).open("wb", buffering=0) as log:
        output = _LoggedCapture(log.fileno())
        handle = BashHandle(*prepare(context.host, command, cwd, mode), context.cancel, output)
        context.log("started")
        result = handle.wait()
        output.finish()
    if result.warning:  # a killed command leaves no result to hold it
        context.warn(result.warning)
    context.check_cancelled()
    if result.exit_code:
        context.mark_failed(f"The command exited with {result.exit_code}.")
    return {key: value for key, value in asdict(result).items() if key != "output"}


def result(host: Host, job: str, timeout: float, tail: int) -> dict[str, Any]:
    record = _find(host, job)
    for _ in ticks(host.caller, timeout):
        if (record := _find(host, record.id)).status != "running":
            break
    log = _readable(host, record.files / _LOG)
    shown = {"job": record.id, "running": record.status == "running", "status": record.status, "exit_code": None}
    if warnings := record.details.warnings:
        shown["warning"] = " ".join(warnings)
    return shown | ending(host, record) | {"output": _end_of(log, tail), "output_file": host.access.relative(log)}


def kill(host: Host, job: str) -> dict[str, Any]:
    record, store = _find(host, job), Store(host)
    inputs = record.details.inputs
    if caller_id(store) not in (ROOT, inputs["owner"]):
        raise BadValue(f"{record.id} was started by somebody else. Ask your parent to end it.")
    if record.status == "running":
        stop_all([Runner(store, inputs["id"])])
    return result(host, record.id, 0, 50)


def commands_of(store: Store, owners: Sequence[str]) -> list[Runner]:
    """The running commands that these agents started."""
    jobs = store.host.jobs
    records = (jobs.read(id) for id in jobs.ids("Delegate", "_command"))
    running = (record.details.inputs for record in records if record and record.status == "running")
    return [Runner(store, inputs["id"]) for inputs in running if inputs["owner"] in owners]


def ending(host: Host, record: JobRecord) -> dict[str, Any]:
    """A command's exit_code, duration, context and warning, once it has them."""
    if record.status not in ("done", "error") or record.digest is None:
        return {}
    _readable(host, record.path)
    return {key: value for key, value in host.jobs.load(record).items() if value is not None}


def _readable(host: Host, file: Path) -> Path:
    """The user may keep `var` elsewhere, but a link among a job's own files could have come with a clone."""
    return host.access.check_read(file) if file.is_symlink() or file.parent.is_symlink() else file


def _end_of(log: Path, count: int) -> str:
    """The last lines of a log. Where they are too long to give whole, a marker says so."""
    if not log.is_file():
        return ""
    with log.open("rb") as file:
        skipped = file.seek(max(0, log.stat().st_size - _LONGEST_TAIL))
        end = file.read(_LONGEST_TAIL).decode(errors="replace")
    lines = last_lines(end, count)
    return f"... [{skipped} bytes dropped] ...\n{lines}" if skipped and lines == end else lines


def _find(host: Host, job: str) -> JobRecord:
    if not (record := host.jobs.get(job)).id.startswith(JOBS):
        raise BadValue(f"{record.id} is not a background command. Give the job that delegate_bash returned.")
    return record


class _LoggedCapture(Capture):
    """Writes the output as it comes, so that other processes can follow it. Past a limit, only the end is added."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(0, 0)
        self._descriptor = descriptor
        self._overflow = Capture(0, 1536 * 1024)

    def feed(self, chunk: bytes) -> None:
        room = max(0, _LOG_LIMIT - self.size)
        os.write(self._descriptor, chunk[:room])
        self._overflow.feed(chunk[room:])
        self.size += len(chunk)

    def finish(self) -> None:
        os.write(self._descriptor, self._overflow.data())
