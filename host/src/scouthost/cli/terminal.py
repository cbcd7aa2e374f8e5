"""Logs, warnings and progress, on stderr."""

from __future__ import annotations

import sys
import threading
from typing import TYPE_CHECKING

from scouthost.tasks.caller import Observer

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


class Terminal(Observer):
    def __init__(self) -> None:
        self.is_muted = False
        self._lock = threading.Lock()
        self._warned: set[str] = set()
        self._display: Progress | None = None
        self._bars: dict[str, TaskID] = {}

    def log(self, job: str, message: str) -> None:
        self._print(message)

    def warning(self, message: str) -> None:
        if not self.is_muted and message not in self._warned:
            self._warned.add(message)
            self._print(f"Warning: {message}")

    def progress(self, job: str, done: float, total: float | None, message: str) -> None:
        if not (self._display or sys.stderr.isatty()):
            return
        with self._lock:
            display = self._display = self._display or _start_display()
            if job not in self._bars:
                self._bars[job] = display.add_task("", total=total)
            display.update(self._bars[job], completed=done, total=total, description=f"{job.split('/')[1]} {message}")
            if total is not None and done >= total:
                display.remove_task(self._bars.pop(job))

    def finished(self, job: str | None) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            if self._display:
                self._display.stop()
            self._display, self._bars = None, {}

    def _print(self, line: str) -> None:
        if display := self._display:
            display.console.out(line, highlight=False)
        else:
            print(f"{line}\n", end="", file=sys.stderr, flush=True)  # in one write, since threads log at once


def _start_display() -> Progress:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    display = progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    display.start()
    return display
