"""Running one command for a job, and making its result."""

from __future__ import annotations

import os
import re
import shlex
import signal
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from scouthost import Context, Host, ParameterError, Process
from scouthost_exec.recording.recorded import CommandRecording, Recorded
from scouthost_exec.sandbox.bubblewrap import cannot_start
from scouthost_exec.sandbox.environment import leading_environment
from scouthost_exec.sandbox.launch import Sandbox
from scouthost_exec.sandbox.pinned import pin_warning
from scouthost_exec.sandbox.toolchains import Tool
from scouthost_exec.streams import Stream

TIMED_OUT = 124  # as timeout(1) has it
_GRACE = 2.0
_NEEDS_NO_TRACER = "Commands are traced, so they cannot trace others. Run this one by bash, with observe=false."


def run(
    context: Context,
    description: str,
    command: Sequence[str],
    timeout: float | None,
    *,
    variables: Mapping[str, str] | None = None,
    tools: Iterable[Tool] = (),
    network: bool = False,
    observe: bool = True,
) -> dict[str, Any]:
    """Run a command and return its result, even if it failed. Only one that could not be started is an error."""
    seconds = seconds_allowed(context.host, timeout)
    files = context.files.resolve()
    stdout, stderr = Stream(files / "stdout_full.log"), Stream(files / "stderr_full.log")
    sandbox = Sandbox(
        context.host,
        variables={"SCOUTHOST_JOB_FILES": str(files), **(variables or {})},
        tools=tools,
        own=[(str(files), "rw"), (str(stdout.log), "ro"), (str(stderr.log), "ro")],
        network=network,
    )
    recording = CommandRecording(context.host, description, context.job, ignored=[str(files)], observe=observe)
    status, recorded = _run_recorded(context, sandbox, recording, command, seconds, stdout=stdout, stderr=stderr)
    if recorded.lineage:
        context.note_files(**recorded.lineage._asdict())

    result = shown_streams(context, stdout, stderr, has_failed=status != 0)
    result["exit_status"] = TIMED_OUT if status is None else status
    if status is None:
        result["timed_out"] = True
        result["hint"] = f"It was ended after {seconds:g} s. Give a larger timeout, or 0 for no limit."
    elif recording.is_traced and "ptrace" in stderr.text().lower():
        result["hint"] = _NEEDS_NO_TRACER
    elif status or stderr.size:
        from scouthost_exec.hints import hint_for

        if hint := hint_for(sandbox, stdout.text(), stderr.text(), failed=status != 0):
            result["hint"] = hint
    warnings = [recorded.warning, *_python_warnings(context, description, result, recorded)]
    return result | keys_of(recorded._replace(warning=" ".join(filter(None, warnings))))


def _python_warnings(
    context: Context, description: str, result: Mapping[str, Any], recorded: Recorded
) -> Iterator[str | None]:
    """Yield what is amiss with the Python that a command used, or with a package that it built."""
    if re.search(r"\b(?:python|pip|pytest)", description):
        yield pin_warning(context.root, leading_environment(context.root))
    has_built = recorded.lineage and any(path.endswith((".tar.gz", ".whl")) for path in recorded.lineage.wrote)
    if has_built or "discovered in a flat-layout" in result["stdout"] + result["stderr"]:
        from scouthost_exec.packaging import check_builds

        yield from (check.message for check in check_builds(context.host))


def run_at_terminal(context: Context, words: Sequence[str], observe: bool) -> dict[str, Any]:
    """Run a person's command on this process's own streams, with no time limit."""
    text = shlex.join(words)
    sandbox = Sandbox(context.host, variables={})
    recording = CommandRecording(context.host, f"run {text}", context.job, observe=observe)
    # The shell says as usual when the program is missing.
    command = ["/bin/sh", "-c", 'exec "$@"', "scouthost run", *words]
    sys.stdout.flush()
    status, recorded = _run_recorded(context, sandbox, recording, command, 0, input=0, stdout=1, stderr=2)
    if lineage := recorded.lineage:
        if not (os.isatty(0) or os.path.samestat(os.fstat(0), os.stat(os.devnull))):
            lineage.unseen.append("its standard input")
        context.note_files(**lineage._asdict(), repeat=("bash", {"cmd": text}))
    return {"exit_status": status} | keys_of(recorded)


def shown_streams(context: Context, stdout: Stream, stderr: Stream, *, has_failed: bool) -> dict[str, Any]:
    """Return the result's keys for what was printed, with the path of each log that has more."""
    result = {"stdout": stdout.as_stdout(has_failed=has_failed), "stderr": stderr.as_stderr()}
    for name, stream in (("stdout", stdout), ("stderr", stderr)):
        if stream.keep_unless_shown(result[name]):
            result[f"{name}_full"] = context.host.access.relative(context.files / stream.log.name)
    return result


def seconds_allowed(host: Host, timeout: float | None) -> float:
    """Return a call's time limit, by default that of the settings. 0 stands for none."""
    limit = host.settings("exec")["timeout"] if timeout is None else timeout
    return 0 if isinstance(limit, str) else check_timeout(limit)


def check_timeout(seconds: float) -> float:
    if seconds < 0:
        raise ParameterError(f"timeout is {seconds:g}. Give a number of seconds, or 0 for no limit.")
    return seconds


def finish(sandbox: Sandbox, recording: CommandRecording) -> Recorded:
    """Deal with all that an ended command left. What is set aside is gone by the time that its changes are listed."""
    try:
        set_aside = sandbox.finish()
    finally:
        recorded = recording.finish()
    return recorded._replace(warning=" ".join(filter(None, (set_aside, recorded.warning))) or None)


def keys_of(recorded: Recorded) -> dict[str, Any]:
    keys = {"changed": recorded.changed, "warning": recorded.warning}
    return {key: value for key, value in keys.items() if value}


def _run_recorded(
    context: Context,
    sandbox: Sandbox,
    recording: CommandRecording,
    command: Sequence[str],
    seconds: float,
    **streams: Any,
) -> tuple[int | None, Recorded]:
    try:
        status = _wait_for(sandbox, recording, command, seconds, streams)
    except BaseException:
        # A cancelled command has no result to hold the warning.
        if warning := finish(sandbox, recording).warning:
            context.warn(warning)
        raise
    return status, finish(sandbox, recording)


def _wait_for(
    sandbox: Sandbox, recording: CommandRecording, command: Sequence[str], seconds: float, streams: Mapping[str, Any]
) -> int | None:
    """Return the exit status as a shell gives it, or None after a timeout."""
    host, is_sandboxed = sandbox.host, sandbox.program is not None
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    with open(reader, "rb", buffering=0) as reports, open(writer, "wb"):
        line = recording.command(sandbox.command(command, host.root, writer), sandbox.wrappers)
        process = Process(line, cwd=host.root, env=sandbox.env, pass_fds=[writer] if is_sandboxed else [], **streams)
        has_exited = False
        try:
            has_exited = process.drain(seconds or None, host.caller.cancel)
        finally:
            if not has_exited:
                end_tree(process, is_sandboxed, recording.is_traced)
            status = process.wait(0).exit_status
        if not has_exited:
            return None
        if sandbox.program and status >= 0 and b"exit-code" not in (reports.read(4096) or b""):
            raise cannot_start(sandbox.program, status, process.stderr.text())
    return status if status >= 0 else 128 - status


def end_tree(process: Process, is_sandboxed: bool, is_traced: bool) -> None:
    """End a command with TERM, and then KILL, on the thread that drains its output."""
    from scouthost_exec.ending import kill_tree

    def keep_draining(seconds: float) -> None:
        if process.drain(seconds):  # which returns at once when the shell has exited
            time.sleep(seconds)

    kill_tree(process, is_sandboxed, is_traced, signal.SIGTERM, _GRACE, keep_draining)
