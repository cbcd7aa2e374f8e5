"""A worker process of the `local` executor. It reads a line that describes the host, then one for each order."""

from __future__ import annotations

import json
import os
import queue
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from scouthost.caller import SilentObserver
from scouthost.errors import Cancelled
from scouthost.host import Host
from scouthost.jobs.perform import perform
from scouthost.processes.termination import cancel_on_term

_GRACE = 2.5


class _Relay(SilentObserver):
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._lock = threading.Lock()

    def send(self, *message: Any) -> None:
        with self._lock, suppress(OSError):
            self._connection.sendall(json.dumps(message).encode() + b"\n")

    def log(self, job: str, message: str) -> None:
        self.send("log", job, message)

    def progress(self, job: str, done: float, total: float | None, message: str) -> None:
        self.send("progress", job, done, total, message)


def main(descriptor: int) -> None:
    connection = socket.socket(fileno=descriptor)
    connection.set_inheritable(False)
    # A child that a task forks must not keep the connection open after this worker has died.
    os.register_at_fork(after_in_child=lambda: os.close(connection.detach()) if connection.fileno() >= 0 else None)
    relay = _Relay(connection)
    messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
    cancel_on_term(once=True)
    threading.Thread(target=_listen, args=(connection, messages), daemon=True).start()
    with suppress(Cancelled):
        description, sys.path[:] = messages.get()
        host = Host.from_json(description, observer=relay)
        while True:
            relay.send("outcome", perform(host, messages.get()))


def _listen(connection: socket.socket, messages: queue.SimpleQueue[Any]) -> None:
    with suppress(OSError):
        for line in connection.makefile("rb"):
            messages.put(json.loads(line))
    # The scheduler has hung up or died. The signal goes to the whole group, and so to what the task has started.
    os.killpg(0, signal.SIGTERM)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    time.sleep(_GRACE)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]))
