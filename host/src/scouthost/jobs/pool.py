"""The `local` executor: worker processes on this machine, each fed orders over a socket."""

from __future__ import annotations

import json
import os
import queue
import socket
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from scouthost.jobs.orders import Order, Submit
from scouthost.processes.process import Process

if TYPE_CHECKING:
    from scouthost.host import Host

_STDERR = 2


@contextmanager
def process_pool(host: Host, size: int) -> Iterator[Submit]:
    """Workers start as they are needed. They are new interpreters: a fork of a process with threads can hang."""
    idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
    started: list[_Worker] = []
    closing = False

    def run(order: Order) -> dict[str, Any]:
        try:
            worker = idle.get_nowait()
        except queue.Empty:
            started.append(worker := _Worker(host))
        if closing:
            worker.hang_up()
        answer = worker.perform(order)
        idle.put(worker)
        return answer

    threads = ThreadPoolExecutor(size, "scouthost-worker")
    try:
        yield lambda order: threads.submit(run, order)
    finally:
        closing = True
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in started:
            worker.hang_up()
        for worker in started:
            worker.close()
        threads.shutdown()


class _Worker:
    def __init__(self, host: Host) -> None:
        self._observer = host.caller.observer
        self._socket, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", "scouthost.jobs.worker", str(theirs.fileno())]
            self._process = Process(command, cwd=host.root, stdout=_STDERR, stderr=_STDERR, pass_fds=[theirs.fileno()])
        self._answers = self._socket.makefile("rb")
        # A script may have extended sys.path, and the worker must find the same modules.
        self._send([host.to_json(), [os.path.abspath(folder) for folder in sys.path]])

    def perform(self, order: Order) -> dict[str, Any]:
        with suppress(OSError):
            self._send(order)
            for line in self._answers:
                event, *arguments = json.loads(line)
                if event == "outcome":
                    return dict(arguments[0])
                (self._observer.log if event == "log" else self._observer.progress)(*arguments)
        status = self._process.wait(timeout=5).exit_status
        raise ChildProcessError(f"it ended with status {status}")

    def hang_up(self) -> None:
        """The worker takes this as the order to abort its job and exit, as it does when this process dies."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._process.wait(timeout=3)
        self._answers.close()
        self._socket.close()

    def _send(self, message: Any) -> None:
        self._socket.sendall(json.dumps(message).encode() + b"\n")
