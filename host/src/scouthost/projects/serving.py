"""The worker's own side: load one revision of a project, then serve each session in a fork of its own.

A session arrives as a socket, sent over the control socket with the caller's three standard streams. Its first line
says for whom it acts, and each further line is a call. `worker.py` is the other side.
"""

from __future__ import annotations

import atexit
import fcntl
import gc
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

from scouthost.base.errors import Cancelled, ScouthostError, error_as_data
from scouthost.host import Host
from scouthost.observations.notebook import Notebook, Report
from scouthost.observations.watching import FirstEnvironment, Watch
from scouthost.projects import describing
from scouthost.projects.forking import ForkSafety, clean_up_as_at_exit
from scouthost.projects.worker import FORK, LOAD, LOADING_VARIABLE, Worker, end_process_groups
from scouthost.tasks.caller import Caller, SilentObserver

_IDLE_SECONDS = 600
# Imported once here, so that no fork has to.
_NEEDED_BY_JOBS = ("scouthost.jobs.attempt", "scouthost.projects.faults")


def main(settings: str) -> NoReturn:
    """Serve as a worker until the caller is gone."""
    server = _Server(json.loads(settings))
    try:
        server.serve()
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)  # ending below would swallow it
    finally:
        server.end()


class _Relay(SilentObserver):
    """Sends a session's messages, among them what its jobs log."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._lock = threading.Lock()

    def send(self, *message: Any) -> None:
        line = json.dumps(message).encode() + b"\n"
        with self._lock, suppress(OSError):
            self._connection.sendall(line)

    def log(self, job: str, message: str) -> None:
        self.send("log", job, message)

    def progress(self, job: str, done: float, total: float | None, message: str) -> None:
        self.send("progress", job, done, total, message)


class _Server:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._control, self._own_end = (socket.socket(fileno=settings[name]) for name in ("control", "own_end"))
        self._lifeline: int = settings["lifeline"]
        for descriptor in (self._control.fileno(), self._own_end.fileno(), self._lifeline):
            os.set_inheritable(descriptor, False)
        self._die_with_caller(True)
        self._host = Host(settings["root"], caller=Caller(observer=SilentObserver()))
        self._host.catalog.is_in_worker = True
        self._host.facts.environment = FirstEnvironment(os.environ)
        self._watch = None
        self._allows_daemons = settings["watch"] != "trace"
        if settings["watch"] != "not":
            tracers = self._host.plugins.collect("scouthost_tracers") if settings["watch"] == "trace" else []
            self._watch = Watch(str(self._host.root), tracers)
        sys.meta_path.insert(0, _Clashes(settings["clashes"]))
        self._safety = ForkSafety()
        self._forks: dict[int, socket.socket] = {}
        self._spare: tuple[int, socket.socket] | None = None
        self._wakeups: tuple[int, ...] = ()
        self._projects_handler: Any = signal.SIG_DFL

    def serve(self) -> None:
        """Answer requests for sessions until the caller is gone, or has not been heard of for long."""
        while True:
            waiting = select.poll()
            for descriptor in (self._control.fileno(), self._lifeline, *self._wakeups[:1]):
                waiting.register(descriptor, select.POLLIN)
            ready = [descriptor for descriptor, _ in waiting.poll(_IDLE_SECONDS * 1000)]
            if self._lifeline in ready or not (ready or self._forks):
                return
            if self._wakeups and self._wakeups[0] in ready:
                os.read(self._wakeups[0], 4096)
                self._reap()
            if self._control.fileno() in ready:
                kind, connection, streams = _receive_session(self._control)
                if kind == FORK:
                    self._hand_to_fork(connection, streams)
                    continue
                self._converse(connection, streams, in_fork=False)
                if kind != LOAD:
                    return

    def end(self) -> NoReturn:
        end_process_groups(dict(zip(self._forks, self._forks, strict=True)), lambda: not self._reap())
        atexit._run_exitfuncs()
        os._exit(0)

    def _die_with_caller(self, at_once: bool) -> None:
        """Have the kernel end this process with its caller, while it runs project code and cannot watch for that."""
        if at_once:
            fcntl.fcntl(self._lifeline, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(self._lifeline, fcntl.F_SETFL, os.O_ASYNC if at_once else 0)

    def _hand_to_fork(self, connection: socket.socket, streams: list[int]) -> None:
        """Have a fork serve a session. From the second on, the next is made meanwhile, since forking takes time."""
        if is_first := not self._wakeups:
            self._begin_forking()
        descriptors = [connection.fileno(), *streams]
        pid, channel = self._spare or self._fork(closing=descriptors)
        with channel, suppress(OSError):  # if it has been killed, the caller hears that it has ended
            socket.send_fds(channel, [FORK], descriptors)
        for descriptor in streams:
            os.close(descriptor)
        self._forks[pid] = connection
        self._reap()
        self._spare = None if is_first else self._fork(closing=[])

    def _fork(self, closing: list[int]) -> tuple[int, socket.socket]:
        """Return a new fork and the socket on which it waits for its one session. It ends if that is closed."""
        channel, its_end = socket.socketpair()
        if (pid := os.fork()) == 0:
            try:
                self._become_fork([channel.detach(), *closing])
                with its_end:
                    _, connection, streams = _receive_session(its_end)
                self._converse(connection, streams, in_fork=True)
            finally:
                os._exit(0)
        its_end.close()
        return pid, channel

    def _begin_forking(self) -> None:
        self._die_with_caller(False)
        self._wakeups = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(self._wakeups[1], warn_on_full_buffer=False)
        self._projects_handler = signal.signal(signal.SIGCHLD, lambda *_: None)
        gc.freeze()  # a collection in a fork would otherwise copy every page

    def _become_fork(self, closing: list[int]) -> None:
        os.setpgid(0, 0)
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, self._projects_handler or signal.SIG_DFL)
        for connection in (self._control, *self._forks.values()):
            connection.close()
        for descriptor in (self._lifeline, *self._wakeups, *closing):
            os.close(descriptor)
        atexit._clear()  # what was registered while loading is for the worker's own end
        self._safety.reset_chance()

    def _reap(self) -> int:
        """Tell the callers of the forks that have ended, and return how many are left."""
        for pid in list(self._forks):
            found, status = os.waitpid(pid, os.WNOHANG)
            if found:
                with self._forks.pop(pid) as connection:
                    connection.settimeout(1)
                    _Relay(connection).send("ended", os.waitstatus_to_exitcode(status))
                if not self._allows_daemons:
                    with suppress(OSError):
                        os.killpg(pid, signal.SIGKILL)
        return len(self._forks)

    def _converse(self, connection: socket.socket, streams: list[int], in_fork: bool) -> None:
        for number, descriptor in enumerate(streams):
            os.dup2(descriptor, number)
            os.close(descriptor)
        relay = _Relay(connection)
        signal.signal(signal.SIGINT, self._cancel)
        relay.send("started", os.getpid(), os.getpgrp())
        with suppress(Cancelled, OSError), connection, connection.makefile("rb") as lines:
            self._host.assume(json.loads(next(lines, b"null")) or self._host.to_json(), relay)
            known_modules, session = set(sys.modules), os.getpid()
            if self._watch:
                self._watch.begin(in_fork=in_fork)
            for target, arguments, is_last in map(json.loads, lines):
                message = self._call(target, arguments, relay)
                if os.getpid() != session:  # a child that the task forked has returned from it
                    os._exit(0)
                if is_last:
                    message += self._finish(set(sys.modules) - known_modules)
                relay.send(*message)

    def _cancel(self, *_: object) -> None:
        # There is no handler for TERM, which a task's own process pool must be able to send to its forked children.
        self._host.caller.cancel.set()
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        raise Cancelled

    def _call(self, target: str, arguments: Mapping[str, Any], relay: _Relay) -> list[Any]:
        try:
            if target == "load":
                return ["value", self._load(relay, **arguments)]
            if target == "remember":
                self._remember(**arguments)
                return ["value", None]
            return ["value", pkgutil.resolve_name(target)(self._host, **arguments)]
        except ScouthostError as error:
            return ["error", error_as_data(error)]
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
            return ["error", {"type": "TaskError", "message": f"{type(error).__name__}: {error}"}]

    def _finish(self, new_modules: set[str]) -> tuple[Report, list[str]]:
        """Return what the session touched, and the files of the modules that it imported."""
        clean_up_as_at_exit()
        imported = describing.files_of_modules(new_modules)
        if self._watch:
            return self._watch.take(), imported
        # Unobserved, a job still rests on its code.
        notebook = Notebook(str(self._host.root))
        for file in imported:
            notebook.note("read", file)
        return notebook.take(), imported

    def _load(self, relay: _Relay, address: str, skipped: Mapping[str, str], to_describe: bool) -> dict[str, Any]:
        for module in _NEEDED_BY_JOBS:
            pkgutil.resolve_name(module)
        project = self._host.catalog.project_of(address)
        code = project.move_in(skipped)
        code.importer.announce = lambda file: relay.send("running", file)
        self._safety.ignore_open_files()
        os.environ[LOADING_VARIABLE] = str(project.root)
        if self._watch:
            self._watch.project_modules = code.importer.top_names
            self._watch.begin(in_fork=False)
        code.run_modules()
        del os.environ[LOADING_VARIABLE]
        code.importer.announce = lambda _: None
        loaded: dict[str, Any] = {"method": self._watch and self._watch.method}
        if self._watch:
            if to_describe:
                describing.show_imported_packages(code)
            loaded["report"] = self._watch.take()
            self._watch.end_loading()
        before = set(sys.modules)
        code.gather_tasks()
        loaded["hooks"] = describing.files_of_modules(set(sys.modules) - before)
        loaded["described"] = describing.describe(code) if to_describe else None
        return loaded | {"can_fork": self._safety.allows_forks(code.modules.values())}

    def _remember(self, data: dict[str, Any], can_fork: bool) -> None:
        """Let a job that runs other jobs of its project find them described, and have them forked by this worker."""
        assert self._host.catalog.resident
        itself = Worker.reached_through(self._own_end, self._watch.method) if can_fork and self._watch else None
        if itself:
            itself.environment = self._host.facts.environment
        self._host.catalog.resident.remember(data, itself)


def _receive_session(channel: socket.socket) -> tuple[bytes, socket.socket, list[int]]:
    """Wait for a session, and return how it is to be served, its socket and its standard streams."""
    kind, (descriptor, *streams), _, _ = socket.recv_fds(channel, 1, 4)
    connection = socket.socket(fileno=descriptor)
    connection.set_inheritable(False)
    return kind, connection, streams


class _Clashes:
    """Refuses to import a lent package whose needs the project's own packages do not meet."""

    def __init__(self, messages: Mapping[str, str]) -> None:
        self._messages = messages

    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if message := self._messages.get(name.partition(".")[0]):
            raise ImportError(message, name=name)
