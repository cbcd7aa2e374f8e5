"""Starting a job in a process of its own, which outlives its caller.

Its authority comes through a pipe from that caller, never from a file.
"""

from __future__ import annotations

import json
import os
import pkgutil
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, TextIO

from scouthost import Cancelled, Host, Observer, Process, ScouthostError, TaskError

_STARTUP = 120.0


def start_detached(
    host: Host,
    function: str,
    arguments: Sequence[Any],
    *,
    authority: Mapping[str, Any] | None = None,
    env: Mapping[str, str] | None = None,
) -> str:
    """Call `function(host, *arguments)` in a new process, and return the id of the first job that logs a line there.

    Args:
        host: The caller's. That job is linked to the one that started it.
        function: `"module:name"`.
        arguments: JSON values.
        authority: As `Host.to_json` gives it; by default the host's own.
        env: Variables to add.
    """
    process = Process(
        [sys.executable, "-P", "-m", __name__],
        cwd=host.root,
        env={**os.environ, **(env or {})},
        input=json.dumps([authority or host.to_json(), function, arguments]).encode(),
    )
    process.wait(_STARTUP)
    answer = json.loads(process.stdout.text() or "{}")
    if "job" not in answer:
        said = answer.get("error") or process.stderr.text()[-1000:] or "its process ended without a word"
        raise TaskError(f"The background job could not be started: {said}")
    host.caller.observer.finished(answer["job"])
    return str(answer["job"])


class _Announcer(Observer):
    """Tells the starter, once, the job's id or why there is none."""

    def __init__(self, pipe: TextIO) -> None:
        self._pipe = pipe

    def log(self, job: str, message: str) -> None:
        self.announce(job=job)

    def warning(self, message: str) -> None:
        """The starter has shown the host's warnings, and the job's are in its record."""

    def announce(self, **answer: str) -> None:
        if not self._pipe.closed:
            with suppress(OSError), self._pipe:
                json.dump(answer, self._pipe)


def _main() -> None:
    authority, function, arguments = json.load(sys.stdin)
    reader, writer = os.pipe()
    # The first process stays only to pass on the announcement, so that its starter has no child left to reap.
    if os.fork():
        os.close(writer)
        with open(reader) as pipe:
            sys.stdout.write(pipe.read())
        return
    os.close(reader)
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)
    with open(writer, "w") as pipe:
        announcer = _Announcer(pipe)
        try:
            host = Host.from_json(authority, observer=announcer)
            signal.signal(signal.SIGTERM, lambda *_: host.caller.cancel.set())
            pkgutil.resolve_name(function)(host, *arguments)
        except (ScouthostError, OSError, Cancelled) as error:
            announcer.announce(error=str(error) or "it was cancelled")


if __name__ == "__main__":
    _main()
