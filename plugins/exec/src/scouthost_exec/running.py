"""Running one command for a job, and making its result."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from scouthost import Context, ParameterError, Process
from scouthost_exec.condensing import cap_stdout, condense_stderr
from scouthost_exec.sandbox.bubblewrap import cannot_start
from scouthost_exec.sandbox.launch import Sandbox
from scouthost_exec.sandbox.toolchains import Tool
from scouthost_exec.streams import Stream

_TIMED_OUT = 124  # as timeout(1) has it
_GRACE = 2.0


def run(
    context: Context,
    command: Sequence[str],
    timeout: float | None,
    *,
    variables: Mapping[str, str] | None = None,
    tools: Iterable[Tool] = (),
    network: bool = False,
) -> dict[str, Any]:
    """A command that fails is a result. Only one that could not be started is an error."""
    limit = context.host.settings("exec")["timeout"] if timeout is None else timeout
    seconds = 0 if isinstance(limit, str) else check_timeout(limit)
    files = context.files.resolve()
    stdout, stderr = Stream(files / "stdout_full.log"), Stream(files / "stderr_full.log")
    sandbox = Sandbox(
        context.host,
        variables={"SCOUTHOST_JOB_FILES": str(files), **(variables or {})},
        tools=tools,
        own=[(str(files), "rw"), (str(stdout.log), "ro"), (str(stderr.log), "ro")],
        network=network,
    )
    try:
        status = _wait_for(sandbox, command, seconds, stdout, stderr)
    except BaseException:
        # A cancelled command has no result to hold the warning.
        if warning := sandbox.finish():
            context.warn(warning)
        raise
    warning = sandbox.finish()

    result: dict[str, Any] = {
        "stdout": cap_stdout(stdout.text(), stdout.lines),
        "stderr": condense_stderr(stderr.text(), stderr.blocks() if stderr.dropped else None, stderr.lines),
        "exit_status": _TIMED_OUT if status is None else status,
    }
    for name, stream in (("stdout", stdout), ("stderr", stderr)):
        if stream.keep_unless_shown(result[name]):
            result[f"{name}_full"] = context.host.access.relative(context.files / stream.log.name)
    if status is None:
        result["timed_out"] = True
        result["hint"] = f"It was ended after {seconds:g} s. Give a larger timeout, or 0 for no limit."
    elif status or stderr.size:
        from scouthost_exec.hints import hint_for

        if hint := hint_for(sandbox, stdout.text(), stderr.text(), failed=status != 0):
            result["hint"] = hint
    return result | ({"warning": warning} if warning else {})


def check_timeout(seconds: float) -> float:
    if seconds < 0:
        raise ParameterError(f"timeout is {seconds:g}. Give a number of seconds, or 0 for no limit.")
    return seconds


def _wait_for(sandbox: Sandbox, command: Sequence[str], seconds: float, stdout: Stream, stderr: Stream) -> int | None:
    """The exit status as a shell gives it, or None after a timeout."""
    host = sandbox.host
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    with open(reader, "rb", buffering=0) as reports, open(writer, "wb"):
        process = Process(
            sandbox.command(command, host.root, writer),
            cwd=host.root,
            env=sandbox.env,
            stdout=stdout,
            stderr=stderr,
            pass_fds=[writer] if sandbox.program else [],
        )
        has_exited = False
        try:
            has_exited = process.drain(seconds or None, host.caller.cancel)
        finally:
            if not has_exited:
                _end_tree(process, sandbox.program is not None)
            status = process.wait(0).exit_status
        if not has_exited:
            return None
        if sandbox.program and status >= 0 and b"exit-code" not in (reports.read(4096) or b""):
            raise cannot_start(sandbox.program, status, stderr.text())
    return status if status >= 0 else 128 - status


def _end_tree(process: Process, is_sandboxed: bool) -> None:
    from scouthost_exec.ending import kill_tree

    def keep_draining(seconds: float) -> None:
        if process.drain(seconds):  # which returns at once when the shell has exited
            time.sleep(seconds)

    kill_tree(process, is_sandboxed, signal.SIGTERM, _GRACE, keep_draining)
