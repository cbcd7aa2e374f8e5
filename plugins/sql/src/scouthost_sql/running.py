"""Running a query in a process of its own, which can be ended at a limit whatever DuckDB is busy with."""

from __future__ import annotations

import json
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from scouthost import Context, ParameterError, Process, TaskError
from scouthost_frames import FrameFile
from scouthost_sql.messages import ANSWER, REPORT, Report, Request
from scouthost_sql.naming import name_tables

_SECONDS_BETWEEN_CHECKS = 0.05
_MEGABYTE = 1_000_000


def run_query(context: Context, query: str, files: Sequence[Path], names: Sequence[str]) -> FrameFile:
    limits = context.host.settings("sql")
    tables = name_tables(context.host, files, names)
    # Beside the job's result rather than in /tmp, which may be held in memory.
    with tempfile.TemporaryDirectory(dir=context.files) as folder:
        scratch = Path(folder)
        memory_bytes = int(limits["memory_megabytes"] * _MEGABYTE)
        request = Request(
            query=query, tables=tables, scratch=folder, memory_bytes=memory_bytes, seconds=limits["timeout"]
        )
        command = [sys.executable, "-P", "-m", "scouthost_sql.answering"]
        process = Process(command, cwd=scratch, input=json.dumps(request).encode())
        try:
            _watch(process, context, scratch, limits)
        finally:
            finished = process.wait(0, grace=0)
        if finished.exit_status:
            said = process.stderr.text().strip()[-2000:]
            raise TaskError(f"the query's process ended with status {finished.exit_status}. {said}")
        report: Report = json.loads((scratch / REPORT).read_bytes())
        for warning in report["warnings"]:
            context.warn(warning)
        if report["refusal"] is not None:
            raise ParameterError(report["refusal"])
        return FrameFile((scratch / ANSWER).replace(context.files / ANSWER))


def _watch(process: Process, context: Context, scratch: Path, limits: Mapping[str, float]) -> None:
    """Return when the process has ended, or raise as soon as it is past a limit."""
    started = time.monotonic()
    while not process.drain(_SECONDS_BETWEEN_CHECKS, context.cancel):
        for setting, used, unit in (
            ("timeout", time.monotonic() - started, "seconds"),
            ("memory_megabytes", _memory_of(process) / _MEGABYTE, "MB of memory"),
            ("disk_megabytes", _size_of(scratch) / _MEGABYTE, "MB of disk"),
        ):
            if used > limits[setting]:
                raise ParameterError(
                    f"The query was stopped, since it took more than {limits[setting]:g} {unit}. Check that each join "
                    f"has its condition, ask for fewer rows, or raise {setting} under [plugins.sql] in plugins.toml."
                )


def _memory_of(process: Process) -> int:
    """Return a process's memory, without the files that it has mapped, which the system can drop at any time."""
    try:
        memory = psutil.Process(process.pid).memory_info()
    except psutil.Error:  # it has just ended
        return 0
    return int(memory.rss - getattr(memory, "shared", 0))


def _size_of(folder: Path) -> int:
    size = 0
    for file in folder.iterdir():
        with suppress(FileNotFoundError):
            size += file.stat().st_size
    return size
