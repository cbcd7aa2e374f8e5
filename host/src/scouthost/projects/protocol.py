"""What a worker and its caller say to each other.

The caller starts the worker with `WorkerSettings`. For each session it then sends one byte over the control socket,
together with a new socket and its own three standard streams. Over the new socket go lines of JSON. The caller's
first line is `Host.to_json`, and each further one is a call: `[target, arguments, is_last]`. The worker's lines are:

- `["started", pid, process group]`, once;
- `["log", ...]` and `["progress", ...]` for the caller's observer, and `["running", file]` while the project loads;
- `["value", ...]` or `["error", failure]`, for each call;
- `["ended", exit status]`, from the worker itself, when the fork that served the session is gone.
"""

from __future__ import annotations

import json
import os
import signal
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Literal, NamedTuple

# A session is served by a fork; by the worker itself, which then goes on; or by the worker itself, which then ends.
FORK, LOAD, ONCE = b"f", b"l", b"o"

LOADING_VARIABLE = "SCOUTHOST_LOADING"
"""Holds a project's folder while it loads, so that a load which needs itself is refused rather than endless."""

GRACE = 2.0
"""The seconds that a process has to clean up, once it is asked to stop."""

Watching = Literal["trace", "audit", "not"]
"""How closely a worker is observed: by a tracer where one works, by Python's audit hook alone, or not at all."""


class WorkerSettings(NamedTuple):
    """A worker's one argument.

    Attributes:
        root: The folder of its host.
        watch: How it is to be observed.
        clashes: For each package that it must not import, the error to raise.
        control: The descriptor of its end of the control socket.
        own_end: That of the caller's end, through which its own jobs can ask it for forks.
        lifeline: That of a pipe which closes when the caller is gone.
    """

    root: str
    watch: Watching
    clashes: Mapping[str, str]
    control: int
    own_end: int
    lifeline: int


def send_line(connection: socket.socket, message: Any) -> None:
    """Send one message. If the other side has gone, that shows at the next read."""
    line = json.dumps(message).encode() + b"\n"
    with suppress(OSError):
        connection.sendall(line)


def receive_session(channel: socket.socket) -> tuple[bytes, socket.socket, list[int]]:
    """Wait for a session, and return how it is to be served, its socket and its standard streams."""
    kind, (descriptor, *streams), _, _ = socket.recv_fds(channel, 1, 4)
    connection = socket.socket(fileno=descriptor)
    connection.set_inheritable(False)
    return kind, connection, streams


def end_process_groups(groups: Mapping[int, int], have_ended: Callable[[], bool]) -> None:
    """Interrupt some processes, so that they can clean up; then end all that is left of the group of each."""
    try:
        for pid in groups:
            with suppress(OSError):
                os.kill(pid, signal.SIGINT)
        deadline = time.monotonic() + GRACE
        while groups and not have_ended() and time.monotonic() < deadline:
            time.sleep(0.005)
    finally:
        for group in groups.values():
            with suppress(OSError):
                os.killpg(group, signal.SIGKILL)
