"""Results, on stdout, which nothing else may write to."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scouthost.jobs.job import Job


def print_json(value: Any) -> None:
    """Print one JSON value, indented."""
    text = json.dumps(value, indent=2, ensure_ascii=False)
    # A file name that is not UTF-8 holds lone surrogates, which this turns into valid JSON escapes.
    _write(f"{text}\n".encode(errors="backslashreplace"))


def print_table(rows: Iterable[Sequence[object]]) -> None:
    """Print rows in aligned columns."""
    table = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        print_text("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def print_text(text: str) -> None:
    """Print text, and end its last line."""
    if text and not text.endswith("\n"):
        text += "\n"
    _write(text.encode(errors="backslashreplace"))


def local_time(seconds: float) -> str:
    """Return a time, given in seconds since the epoch, as listings show it."""
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def print_result(job: Job, *, as_json: bool) -> None:
    kind = job.result_type
    if kind == "json":
        print_json(json.loads(job.text() or "null", parse_constant=str))  # JSON has no NaN or Infinity
    elif as_json:
        text = None if kind == "file" or job.has_preview else job.text()
        if text is None:
            print_json(str(job.path))
        else:
            print_json(text.split("\n")[:-1] if kind == "lines" else text)
    elif kind in ("text", "lines") or job.has_preview:
        print_text(job.text() or "")
    elif sys.stdout.isatty() and job.text(8192) is None:
        print_text(f"The result is not text. It is in {job.path}")
    else:
        with job.path.open("rb") as file:
            while chunk := file.read(1 << 20):
                _write(chunk)


@contextmanager
def prints_diverted() -> Iterator[None]:
    """Send what project code and its children print to stderr."""
    sys.stdout.flush()
    original = os.dup(1)
    try:
        os.dup2(2, 1)
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(original, 1)
        os.close(original)


def _write(data: bytes) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
