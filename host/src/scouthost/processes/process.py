"""A child process in a group of its own, whose pipes are always drained and whose descendants end with it."""

from __future__ import annotations

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from scouthost.base.errors import Cancelled, TaskError
from scouthost.processes.capture import Capture

_TICK = 0.02


class Finished(NamedTuple):
    """How a process ended.

    Attributes:
        exit_status: Negative for death by that signal.
        timed_out: Whether it was ended for taking too long.
        duration: In seconds.
    """

    exit_status: int
    timed_out: bool
    duration: float


class Process:
    """Starts at once. Call `wait`, which is what moves its input and output.

    Args:
        command: The program and its arguments; no shell is involved.
        cwd: Its working directory.
        env: Its whole environment; by default this process's.
        input: Its standard input, which then ends; or a descriptor to read from.
        stdout: A `Capture`, made by default; or a descriptor to write to.
        stderr: The same. Give the `Capture` of `stdout` to merge the two in order.
        pass_fds: Further descriptors that it inherits.

    Attributes:
        stdout: What it has printed.
        stderr: What it has printed there.
    """

    def __init__(
        self,
        command: Sequence[str | os.PathLike[str]],
        *,
        cwd: str | os.PathLike[str],
        env: Mapping[str, str] | None = None,
        input: bytes | int = b"",
        stdout: Capture | int | None = None,
        stderr: Capture | int | None = None,
        pass_fds: Sequence[int] = (),
    ) -> None:
        self.stdout = stdout if isinstance(stdout, Capture) else Capture()
        self.stderr = stderr if isinstance(stderr, Capture) else Capture()
        stdin = input if isinstance(input, int) else subprocess.DEVNULL
        self._input = memoryview(b"" if isinstance(input, int) else input)
        if not isinstance(stderr, int):
            stderr = subprocess.STDOUT if self.stderr is self.stdout else subprocess.PIPE

        self._started = time.monotonic()
        try:
            self._child = subprocess.Popen(
                command,
                cwd=cwd,
                env=env,
                bufsize=0,
                stdin=subprocess.PIPE if self._input else stdin,
                stdout=stdout if isinstance(stdout, int) else subprocess.PIPE,
                stderr=stderr,
                pass_fds=pass_fds,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise TaskError(f"{os.fspath(command[0])} could not be started: {error}") from None
        self.pid = self._child.pid
        self._finished: Finished | None = None
        self._lock = threading.Lock()
        self._pipes = selectors.PollSelector()
        for pipe, capture in ((self._child.stdout, self.stdout), (self._child.stderr, self.stderr)):
            if pipe:
                self._pipes.register(pipe, selectors.EVENT_READ, capture)
        if self._child.stdin:
            os.set_blocking(self._child.stdin.fileno(), False)
            self._pipes.register(self._child.stdin, selectors.EVENT_WRITE)

    def wait(
        self, timeout: float | None = None, *, cancel: threading.Event | None = None, grace: float = 2.0
    ) -> Finished:
        """Wait for it to exit, then end whatever is left of its group.

        Args:
            timeout: Seconds from now after which the group gets TERM.
            cancel: When this is set the group is ended likewise, and `Cancelled` is raised.
            grace: Seconds between TERM and KILL.
        """
        with self._lock:
            if self._finished is None:
                exited = False
                try:
                    exited = self.drain(timeout, cancel)
                finally:
                    self._end(grace)
                    self._finished = Finished(self._child.returncode, not exited, time.monotonic() - self._started)
            return self._finished

    def drain(self, timeout: float | None, cancel: threading.Event | None = None) -> bool:
        """Move input and output until it exits (True) or the time is up (False). Nothing is ended."""
        deadline = None if timeout is None else time.monotonic() + timeout
        pause = 0.0001
        while self._child.poll() is None:
            if cancel and cancel.is_set():
                raise Cancelled
            if deadline is not None and time.monotonic() >= deadline:
                return False
            # Once its pipes have closed it is usually just about to exit.
            pause = _TICK if self._pipes.get_map() else min(pause * 1.5, _TICK)
            if self._pump(pause) and not self._pipes.get_map():
                pause = 0.0001
        return True

    def send_signal(self, number: int) -> bool:
        """Signal its whole group. False if none of it is left; the signal 0 only asks."""
        try:
            os.killpg(self.pid, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True

    def _end(self, grace: float) -> None:
        try:
            if self.send_signal(signal.SIGTERM):
                deadline = time.monotonic() + grace
                # Orphans may linger as zombies, so the open pipes tell better than the group who is still there.
                while (self._child.poll() is None or self._pipes.get_map()) and time.monotonic() < deadline:
                    self._pump(_TICK)
        finally:
            self.send_signal(signal.SIGKILL)
            self._child.wait()
            # A descendant that left the group may keep a pipe open, and may never stop writing to it.
            deadline = time.monotonic() + 0.5
            while self._pump(0) and time.monotonic() < deadline:
                pass
            for pipe in filter(None, (self._child.stdin, self._child.stdout, self._child.stderr)):
                pipe.close()
            self.stdout.close()
            self.stderr.close()

    def _pump(self, timeout: float) -> bool:
        events = self._pipes.select(timeout)
        for key, _ in events:
            if key.data is None:  # only its standard input has no capture
                self._feed(key)
            elif chunk := os.read(key.fd, 1 << 20):
                key.data.feed(chunk)
            else:
                self._pipes.unregister(key.fileobj)
        return bool(events)

    def _feed(self, key: selectors.SelectorKey) -> None:
        try:
            with suppress(BlockingIOError):
                self._input = self._input[os.write(key.fd, self._input[:65536]) :]
        except BrokenPipeError:
            self._input = self._input[:0]
        if not self._input and self._child.stdin:
            self._pipes.unregister(key.fileobj)
            self._child.stdin.close()
