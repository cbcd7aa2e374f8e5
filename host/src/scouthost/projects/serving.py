"""The worker's own side: take sessions until the caller is gone, and answer their calls. `worker.py` is the other."""

from __future__ import annotations

import atexit
import fcntl
import functools
import json
import os
import pkgutil
import select
import signal
import socket
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NoReturn

from scouthost.base.errors import Cancelled, Failure, ScouthostError
from scouthost.host import Host
from scouthost.observations.watching import FirstEnvironment
from scouthost.projects.forks import Forks
from scouthost.projects.protocol import FORK, LOAD, WorkerSettings, receive_session, send_line
from scouthost.projects.resident import Resident
from scouthost.tasks.caller import Caller, SilentObserver

_IDLE_SECONDS = 600


def main(settings: str) -> NoReturn:
    """Serve as a worker until the caller is gone."""
    server = _Server(WorkerSettings(*json.loads(settings)))
    try:
        server.serve()
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)  # ending below would swallow it
    finally:
        server.end()


class _Relay(SilentObserver):
    """Sends a session's messages, among them what its jobs log on any thread."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._lock = threading.Lock()

    def send(self, *message: Any) -> None:
        with self._lock:
            send_line(self._connection, message)

    def log(self, job: str, message: str) -> None:
        self.send("log", job, message)

    def progress(self, job: str, done: float, total: float | None, message: str) -> None:
        self.send("progress", job, done, total, message)


class _Server:
    def __init__(self, settings: WorkerSettings) -> None:
        self._settings = settings
        self._control = socket.socket(fileno=settings.control)
        for descriptor in (settings.control, settings.own_end, settings.lifeline):
            os.set_inheritable(descriptor, False)
        # While project code runs here, nothing watches the lifeline. So the kernel ends this group when that closes.
        fcntl.fcntl(settings.lifeline, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(settings.lifeline, fcntl.F_SETFL, os.O_ASYNC)

        self._host = Host(settings.root, caller=Caller(observer=SilentObserver()))
        self._host.catalog.is_in_worker = True
        self._host.facts.environment = FirstEnvironment(os.environ)
        self._resident = Resident(self._host, settings)
        sys.meta_path.insert(0, _Clashes(settings.clashes))
        self._forks: Forks | None = None

    def serve(self) -> None:
        """Answer requests for sessions until the caller is gone, or has not been heard of for long."""
        while self._await_session():
            kind, connection, streams = receive_session(self._control)
            if kind == FORK:
                self._forks = self._forks or self._begin_forking()
                self._forks.serve(connection, streams)
                continue
            self._converse(connection, streams, in_fork=False)
            if kind != LOAD:
                return

    def end(self) -> NoReturn:
        if self._forks:
            self._forks.end()
        atexit._run_exitfuncs()
        os._exit(0)  # without waiting for threads that the project has left running

    def _await_session(self) -> bool:
        """Return True when a session is asked for, and False when it is time to end. Forks are reaped meanwhile."""
        forks, waiting = self._forks, select.poll()
        waiting.register(self._control, select.POLLIN)
        waiting.register(self._settings.lifeline, select.POLLIN)
        if forks:
            waiting.register(forks.wakeup, select.POLLIN)

        while True:
            ready = dict(waiting.poll(_IDLE_SECONDS * 1000))
            is_idle = not ready and not (forks and forks.busy)
            if is_idle or self._settings.lifeline in ready:
                return False
            if forks and forks.wakeup in ready:
                os.read(forks.wakeup, 4096)
                forks.reap()
            if self._settings.control in ready:
                return True

    def _begin_forking(self) -> Forks:
        # From now on only forks run project code, and this process must live to end them.
        fcntl.fcntl(self._settings.lifeline, fcntl.F_SETFL, 0)
        converse = functools.partial(self._converse, in_fork=True)
        return Forks(self._prepare_fork, converse, allow_daemons=self._settings.watch != "trace")

    def _prepare_fork(self) -> None:
        self._control.close()
        os.close(self._settings.lifeline)
        self._resident.safety.reset_chance()

    def _converse(self, connection: socket.socket, streams: list[int], in_fork: bool) -> None:
        """Answer the calls of one session, with its caller's streams and authority."""
        for number, descriptor in enumerate(streams):
            os.dup2(descriptor, number)
            os.close(descriptor)
        relay, pid = _Relay(connection), os.getpid()
        signal.signal(signal.SIGINT, self._cancel)
        relay.send("started", pid, os.getpgrp())

        with suppress(Cancelled, OSError), connection, connection.makefile("rb") as lines:
            if not (caller := lines.readline()):
                return
            self._host.assume(json.loads(caller), relay)
            self._resident.begin_session(in_fork)
            for target, arguments, is_last in map(json.loads, lines):
                message = self._answer(target, arguments, relay)
                if os.getpid() != pid:  # a child that the task forked has returned from it
                    os._exit(0)
                if is_last:
                    message += self._resident.finish_session()
                relay.send(*message)

    def _cancel(self, *_: object) -> None:
        # There is no handler for TERM, which a task's own process pool must be able to send to its forked children.
        self._host.caller.cancel.set()
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        raise Cancelled

    def _answer(self, target: str, arguments: Mapping[str, Any], relay: _Relay) -> list[Any]:
        try:
            if target == "load":
                return ["value", self._resident.load(functools.partial(relay.send, "running"), **arguments)]
            if target == "remember":
                self._resident.remember(arguments)
                return ["value", None]
            return ["value", pkgutil.resolve_name(target)(self._host, **arguments)]
        except ScouthostError as error:
            return ["error", Failure.of(error)]
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
            return ["error", Failure("TaskError", f"{type(error).__name__}: {error}", traceback="")]


class _Clashes:
    """Refuses to import a lent package whose needs the project's own packages do not meet."""

    def __init__(self, messages: Mapping[str, str]) -> None:
        self._messages = messages

    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if message := self._messages.get(name.partition(".")[0]):
            raise ImportError(message, name=name)
