"""Starting a worker, and calling functions in it. This is the one way in which project code is run."""

from __future__ import annotations

import json
import os
import select
import signal
import socket
import time
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from scouthost.base.errors import Cancelled, Failure, TaskError
from scouthost.observations.notebook import Report
from scouthost.processes.capture import Capture
from scouthost.processes.process import Process
from scouthost.projects.interpreter import Interpreter
from scouthost.projects.protocol import FORK, GRACE, ONCE, Watching, WorkerSettings, end_process_groups, send_line
from scouthost.startup import python_path
from scouthost.startup.scouthost_imports import LAYOUT_VARIABLE

if TYPE_CHECKING:
    from scouthost.host import Host

_TICK = 0.05
_STDERR = 2
_BOOT = "from scouthost.projects.serving import main; main(sys.argv.pop())"

Hear = Callable[[list[Any] | None], object]
"""Told of each message that a call does not understand itself, and of None while nothing comes."""


class WorkerLost(TaskError):
    """The process that served a session has ended. The message completes a sentence about that process."""


class LastAnswer(NamedTuple):
    """What a session's last call returned, all that the session touched, and the files of the modules it imported."""

    value: Any
    report: Report
    imported: list[str]


class Worker:
    """A Python process that builds its own host. It ends when nothing here refers to it any more, or we end.

    Args:
        control: The socket on which it is asked for sessions.
        process: None if it is the worker that this process is a fork of.

    Attributes:
        environment: The variables that it started with.
        method: How it is observed: a tracer's name, `audit`, or None.
        can_fork: Whether it can serve sessions in forks. If not, it serves one itself.
        is_behind: Whether it loaded other files than those that its project's description rests on.
    """

    def __init__(self, control: socket.socket, process: Process | None, method: str | None = None) -> None:
        self.environment: Mapping[str, str] = dict(os.environ)
        self.process = process
        self.method = method
        self.can_fork = process is None
        self.is_behind = False
        self._control = control
        self._end: Callable[[], object] = lambda: None

    @classmethod
    def start(cls, host: Host, python: Interpreter, *, watch: Watching, output: tuple[Capture, ...] = ()) -> Worker:
        """Start one. What it prints goes to the streams of each session's caller, or else to two captures."""
        control, theirs = socket.socketpair()
        lifeline, our_end = os.pipe()
        descriptors = [theirs.fileno(), control.fileno(), lifeline]
        settings = WorkerSettings(str(host.root), watch, python.clashes, *descriptors)
        # A worker that a job starts must not take that job's project for its own.
        environment = {name: value for name, value in os.environ.items() if name != LAYOUT_VARIABLE}
        stdout, stderr = output or (_STDERR, _STDERR)
        try:
            process = Process(
                [*python.command(_BOOT), json.dumps(settings)],
                cwd=host.root,
                env=environment | {"PYTHONPATH": python_path(with_startup=True)},
                stdout=stdout,
                stderr=stderr,
                pass_fds=descriptors,
            )
        except BaseException:
            os.close(our_end)
            raise
        finally:
            theirs.close()
            os.close(lifeline)
        worker = cls(control, process)
        worker._end = weakref.finalize(worker, _end_worker, os.getpid(), our_end, control, process)
        return worker

    def end(self) -> None:
        """End it now, and with it whatever it is running."""
        self._end()

    def open(self, host: Host, kind: bytes | None = None, *, stdin: bool = False, streams: bool = True) -> Session:
        """Begin a session, in which calls act for the host's caller and with its authority.

        Args:
            kind: By default a fork, if the worker can make one.
            stdin: Let the session read our standard input even if that is no terminal.
            streams: Let it print where we do.
        """
        ours, theirs = socket.socketpair()
        with theirs, open(os.devnull, "r+b", buffering=0) as nothing:
            given = []
            if streams:
                given = [number if _is_open(number) else nothing.fileno() for number in range(3)]
                # An MCP server's standard input is the protocol's.
                if host.caller.client is not None or not (stdin or os.isatty(0)):
                    given[0] = nothing.fileno()
            kind = kind or (FORK if self.can_fork else ONCE)
            with suppress(OSError):  # the session will find that it has ended
                socket.send_fds(self._control, [kind], [theirs.fileno(), *given])
        return Session(self, host, ours)


class Session:
    """Calls that one process of a worker answers, one after another. Leaving the block ends a call that is under way.

    Attributes:
        has_started: False if the worker had gone before it could begin.
    """

    def __init__(self, worker: Worker, host: Host, connection: socket.socket) -> None:
        self.worker = worker
        self.has_started = False
        self._caller = host.caller
        self._connection = connection
        self._waiting = select.poll()
        self._waiting.register(connection, select.POLLIN)
        self._received = bytearray()
        self._groups: dict[int, int] = {}
        self._is_busy = False
        send_line(connection, host.to_json())

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._connection:
            if self._is_busy:
                self._stop()

    def call(self, target: str, arguments: Mapping[str, Any], hear: Hear = lambda _: None) -> Any:
        """Return what `function(host, **arguments)` returns there, given `"module:function"`. All of it is JSON."""
        return self._call([target, arguments, False], hear)[0]

    def call_last(self, target: str, arguments: Mapping[str, Any]) -> LastAnswer:
        """Call a function as `call` does, and also take the notes of all that the session has touched."""
        value, report, imported = self._call([target, arguments, True], lambda _: None)
        return LastAnswer(value, Report.from_json(report), imported)

    def _call(self, request: list[Any], hear: Hear) -> list[Any]:
        self._is_busy = True
        send_line(self._connection, request)
        while True:
            self._caller.check_cancelled()
            match message := self._receive(_TICK):
                case ["value", *answer]:
                    self._is_busy = False
                    return answer
                case ["error", error, *_]:
                    self._is_busy = False
                    raise Failure(*error).as_error()
                case ["ended", status]:
                    raise WorkerLost(_how_it_ended(status))
                case ["log", job, text]:
                    self._caller.observer.log(job, text)
                case ["progress", job, done, total, text]:
                    self._caller.observer.progress(job, done, total, text)
                case _:
                    hear(message)

    def _receive(self, timeout: float) -> list[Any] | None:
        """Return the next message, or None if none came in time. The end of the process is a message too."""
        searched = 0  # a large result arrives in many pieces, and each is searched once
        while (end := self._received.find(b"\n", searched)) < 0:
            searched = len(self._received)
            if not self._waiting.poll(timeout * 1000):
                return None
            chunk = b""
            with suppress(OSError):
                chunk = self._connection.recv(1 << 18)
            if not chunk:
                return self._ended(None)
            self._received += chunk
        line = self._received[:end]
        del self._received[: end + 1]
        try:
            message: list[Any] = json.loads(line)
        except ValueError:  # it was killed in the middle of a line
            return self._ended(None)
        if message[0] == "started":
            self.has_started, self._groups = True, {message[1]: message[2]}
        return self._ended(message[1]) if message[0] == "ended" else message

    def _ended(self, status: int | None) -> list[Any]:
        self._is_busy = False
        if status is None and (process := self.worker.process) and process.drain(1):
            status = process.wait().exit_status
        return ["ended", status]

    def _stop(self) -> None:
        def has_ended() -> bool:
            self._receive(0)
            return not self._is_busy

        # It may not have said yet who it is. Once it has, it begins the call.
        deadline = time.monotonic() + GRACE
        with suppress(Cancelled):
            while self._is_busy and not self._groups and time.monotonic() < deadline:
                self._receive(_TICK)
            end_process_groups(self._groups, has_ended)


def _end_worker(owner: int, lifeline: int, control: socket.socket, process: Process) -> None:
    os.close(lifeline)
    control.close()
    if os.getpid() == owner:  # a forked child of ours has only a copy of this object
        process.wait(timeout=2 * GRACE)


def _is_open(descriptor: int) -> bool:
    try:
        os.fstat(descriptor)
    except OSError:
        return False
    return True


def _how_it_ended(status: int | None) -> str:
    if status is None:
        return "was killed"
    return f"was ended by {signal.strsignal(-status)} ({-status})" if status < 0 else f"ended with status {status}"
