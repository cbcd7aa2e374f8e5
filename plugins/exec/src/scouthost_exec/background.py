"""A command that outlives its call: a job in a process of its own, with a log and its own entry in the journal."""

from __future__ import annotations

import math
import os
import signal
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from scouthost import Cancelled, Capture, Context, Host, JobRecord, ParameterError, Process
from scouthost_exec.detached import start_detached
from scouthost_exec.ending import kill_tree
from scouthost_exec.recording.recorded import CommandRecording
from scouthost_exec.running import TIMED_OUT, check_timeout, end_tree, finish, keys_of
from scouthost_exec.sandbox.launch import Sandbox
from scouthost_exec.terminal import as_on_terminal
from scouthost_exec.vigil import INTERVAL, Vigil

_WORKFLOW, _TASK = "ComputerUse", "_background"
_LOG = "output.log"
_MOST_RUNNING = 32
_LARGEST_LOG = 32 << 20
_LONGEST_TAIL = 20_000
# Seconds that a start waits for the first output, so that a command that fails at once says so in the same call.
_FIRST_WORDS, _ENDING, _TICK = 1.0, 60.0, 0.02
_NO_LOCALHOST = "Other commands cannot reach its servers, since util-linux's `nsenter` is missing or cannot be used."


def start(host: Host, cmd: str, shell: str, timeout: float | None, observe: bool) -> dict[str, Any]:
    if len(_running(host)) >= _MOST_RUNNING:
        raise ParameterError(f"{_MOST_RUNNING} background commands are running already. End one with bash_stop.")
    inputs = {"cmd": cmd, "shell": shell, "timeout": check_timeout(timeout or 0), "observe": observe}
    job = start_detached(host, f"{__name__}:serve", [inputs])
    return status(host, job, _FIRST_WORDS, 50)


def serve(host: Host, inputs: dict[str, Any]) -> None:
    """Run the job in its own process. On the main thread, a cancellation could interrupt its cleaning up."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(host.unlisted_job(_WORKFLOW, _TASK, **inputs).execute).result()


def run(context: Context, cmd: str, shell: str, timeout: float, observe: bool) -> dict[str, Any]:
    """Run the command until it ends or is stopped. Either way the job has a result."""
    host, log = context.host, _Log(context.files.resolve() / _LOG)
    sandbox = Sandbox(host, variables={})
    sandbox.try_out()
    if not sandbox.share_localhost():
        context.warn(_NO_LOCALHOST)
    recording = CommandRecording(host, f"bash {cmd}", context.job, observe=observe)
    vigil = Vigil(sandbox, recording)
    try:
        line = recording.command(sandbox.command([shell, "-c", "--", cmd, "bash"], host.root), sandbox.wrappers)
        process = Process(line, cwd=host.root, env=sandbox.env, stdout=log, stderr=log)
        context.log("started")
        try:
            result = _attend(context, process, vigil, log, timeout or math.inf)
            if "hint" in result:
                kill_tree(process, sandbox.program is not None, recording.is_traced, signal.SIGKILL, 0)
            elif result:
                end_tree(process, sandbox.program is not None, recording.is_traced)
        finally:
            exit_status = process.wait(0).exit_status
    finally:
        vigil.end()
        recorded = finish(sandbox, recording)
    if recorded.lineage:
        context.note_files(**recorded.lineage._asdict(), repeat=("bash", {"cmd": cmd}))
    return {"exit_status": exit_status if exit_status >= 0 else 128 - exit_status} | result | keys_of(recorded)


def _attend(context: Context, process: Process, vigil: Vigil, log: _Log, seconds: float) -> dict[str, Any]:
    """Wait for the command. If it has to be ended, return the keys that say why."""
    deadline = time.monotonic() + seconds
    try:
        while not process.drain(min(INTERVAL, deadline - time.monotonic()), context.cancel):
            if time.monotonic() >= deadline:
                return {"timed_out": True, "exit_status": TIMED_OUT}
            if not log.path.exists():  # once its record is deleted, nobody could stop it any more
                return {"stopped": True}
            reason = vigil.look()
            for warning in vigil.take_warnings():
                context.warn(warning)
                log.feed(f"\n[scouthost] {warning}\n".encode())
            if reason:
                return {"stopped": True, "hint": f"It was ended because {reason}. Start it again."}
    except Cancelled:
        return {"stopped": True}
    return {}


def status(host: Host, job: str, wait: float, tail: int) -> dict[str, Any]:
    """Wait for the command's end, and return what is known of it."""
    if not 0 <= wait <= 3600 or tail < 0:
        raise ParameterError("Give a wait of 0 to 3600 seconds, and a tail of 0 or more lines.")
    record, deadline = _find(host, job), time.monotonic() + wait
    while record.status == "running" and time.monotonic() < deadline:
        host.caller.check_cancelled()
        time.sleep(_TICK)
        record = _find(host, record.id)
    # A link among a job's own files could have come with a cloned repository.
    log = record.files / _LOG
    for file in (log, record.files, record.path):
        if file.is_symlink():
            host.access.check_read(file)
    result: dict[str, Any] = {"job": record.id, "running": record.status == "running"}
    if record.status == "done":
        result |= host.jobs.load(record)
    elif record.status != "running":
        error = record.details.error
        result["hint"] = (error and error.message) or "Its process was killed. Start it again."
    if warnings := [*record.details.warnings, *filter(None, [result.get("warning")])]:
        result["warning"] = " ".join(warnings)
    return result | {"output": _end_of(log, tail), "log": host.access.relative(log)}


def listing(host: Host) -> dict[str, Any]:
    return {"running": [{"job": record.id, "cmd": record.details.inputs["cmd"][:200]} for record in _running(host)]}


def stop(host: Host, job: str) -> dict[str, Any]:
    if (record := _find(host, job)).status == "running":
        host.jobs.request_cancel(f"{host.jobs.location(record.id)}.lock", record.details.start)
    return status(host, record.id, _ENDING, 50)


def _running(host: Host) -> Sequence[JobRecord]:
    records = map(host.jobs.read, host.jobs.ids(_WORKFLOW, _TASK))
    return [record for record in records if record and record.status == "running"]


def _find(host: Host, job: str) -> JobRecord:
    if not (record := host.jobs.get(job)).id.startswith(f"{_WORKFLOW}/{_TASK}/"):
        raise ParameterError(f"{record.id} is not a background command. Give the `job` in the result of its start.")
    return record


def _end_of(log: Path, count: int) -> str:
    if not count or not log.is_file():
        return ""
    with log.open("rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _LONGEST_TAIL))
        text = as_on_terminal(file.read(_LONGEST_TAIL).decode(errors="replace"))
    return "".join(text.splitlines(keepends=True)[-count:])


class _Log(Capture):
    """Writes the output as it comes. A full log becomes `output.log.1`, so the newest lines are always there."""

    def __init__(self, path: Path) -> None:
        super().__init__(0, 0)
        self.path = path
        self._opened = path.open("wb", buffering=0)

    def feed(self, chunk: bytes) -> None:
        if self._opened.tell() > _LARGEST_LOG and self.path.exists():
            self._opened.close()
            self.path.replace(f"{self.path}.1")
            self._opened = self.path.open("wb", buffering=0)
        self._opened.write(chunk)

    def close(self) -> None:
        self._opened.close()
