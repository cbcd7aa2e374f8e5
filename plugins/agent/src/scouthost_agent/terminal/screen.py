"""Showing a turn as it goes."""

import os
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO

import click

from scouthost import Job
from scouthost.cli import prints_diverted
from scouthost_agent.asking import Terminal, terminal
from scouthost_agent.listener import one_line

# With these, a model's text could rewrite the screen, set the clipboard, or be shown in another order than it runs in.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def spelled_out(text: str) -> str:
    """Return a text with an escape, such as `\\x1b`, in the place of each character that a terminal would act on."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


class Screen(Terminal):
    """Streams the answer to stdout, unless it is not to be shown, and all else to stderr."""

    def __init__(self, *, shows_answer: bool = True) -> None:
        self._shows_answer = shows_answer
        self._answer: BinaryIO | None = None
        self._in_line = False
        self._lock = threading.RLock()

    def run(self, job: Job) -> Any:
        """Run a job of the task `ask` on this screen, and return its result."""
        with _stdout_reserved() as stdout:
            self._answer = stdout if self._shows_answer else None
            token = terminal.set(self)
            try:
                return job.run()
            finally:
                terminal.reset(token)
                with self._lock:
                    self.end_line()
                    self._answer = None

    def text(self, piece: str) -> None:
        with self._lock:
            if self._answer and piece:
                shown = _CONTROLS.sub("", piece) if self._answer.isatty() else piece
                self._answer.write(shown.encode(errors="backslashreplace"))
                self._answer.flush()
                self._in_line = not piece.endswith("\n")

    def tool_called(self, name: str, arguments: str) -> None:
        self.notice(f"> {one_line(f'{name} {arguments}')}")

    def tool_finished(self, name: str, output: str, failed: bool) -> None:
        if failed:
            self.notice(f"! {one_line(f'{name}: {output}')}")

    def notice(self, message: str) -> None:
        with self._lock:
            self.end_line()
            click.echo(spelled_out(message), err=True)

    def show_usage(self, usage: Mapping[str, int], job: Job) -> None:
        cached = f" ({usage['cached']} cached)" if usage["cached"] else ""
        self.notice(f"[{usage['pt']} tokens in{cached}, {usage['ct']} out; job {job.id}]")

    def end_line(self) -> None:
        with self._lock:
            if self._answer and self._in_line:
                self._answer.write(b"\n")
                self._answer.flush()
                self._in_line = False


@contextmanager
def _stdout_reserved() -> Iterator[BinaryIO]:
    """Yield the only way to stdout. What tasks print, here or in the project's worker, goes to stderr meanwhile."""
    with open(os.dup(1), "wb") as stdout, prints_diverted():
        yield stdout
