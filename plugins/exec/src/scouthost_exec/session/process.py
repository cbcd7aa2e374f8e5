"""A kernel's process, from its launch to its end, and the thread that attends to it."""

from __future__ import annotations

import atexit
import os
import selectors
import signal
import threading
import time
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

from scouthost import Capture, Host, Process
from scouthost_exec.ending import interrupt, kill_tree
from scouthost_exec.recording.log import CALL_BEGINS, CALL_ENDS
from scouthost_exec.recording.recorded import CommandRecording, Recorded
from scouthost_exec.running import finish
from scouthost_exec.sandbox.launch import Sandbox
from scouthost_exec.sandbox.toolchains import Tool
from scouthost_exec.session.channel import Channel
from scouthost_exec.vigil import INTERVAL, Vigil

_KERNEL = str(Path(__file__).with_name("kernel.py"))
_BETWEEN_CALLS = "python_repl (between calls)"
_GRACE = 2.0


class Reply(NamedTuple):
    """The end of a call, with all that was printed since the last.

    Attributes:
        done: What the kernel said; None if it has ended instead.
    """

    done: dict[str, Any] | None
    stdout: Capture
    stderr: Capture


class KernelProcess:
    """Starts at once, on a thread of its own, since a sandbox dies with the thread that starts it.

    Attributes:
        replies: One for each call, and a last one when it has ended.
        ended_because: Why it has ended or is about to; None while it lives.
    """

    def __init__(self, host: Host, python: str) -> None:
        self.sandbox = Sandbox(host, variables={"MPLBACKEND": "Agg"}, tools=[Tool(_KERNEL)])
        self.sandbox.try_out()
        self.sandbox.share_localhost()
        self.channel = Channel(host.plugins.collect("scouthost_session_extensions", host=host))
        self.replies: SimpleQueue[Reply] = SimpleQueue()
        self.ended_because: str | None = None
        self._recording = CommandRecording(host, _BETWEEN_CALLS, None)
        self._vigil = Vigil(self.sandbox, self._recording)
        # Held while the vigil or the recording is used, which both threads do.
        self._turn = threading.Lock()
        self._last: Recorded | None = None
        self._printed = [Capture(), Capture()]
        self._pipes: list[int] = []
        self._kill_at = float("inf")
        started: Future[Process] = Future()
        self._thread = threading.Thread(target=self._attend, args=(python, started), daemon=True)
        self._thread.start()
        self._process = started.result()
        atexit.register(self.close)

    def begin(self, code: str, job: str) -> bool:
        """Start a call. Return False if the kernel has ended, or has to because its sandbox no longer suffices."""
        with self._turn:
            self._look()
            if self.ended_because:
                return False
            self._recording.describe(f"python_repl {code}", job)
            self._recording.prepare_next_call()
            self.channel.send(code=code)
            return True

    def record(self) -> Recorded:
        """Enter into the journal what was changed since this was last called."""
        with self._turn:
            if self._last is None and self._vigil.is_due:
                self._look()
            if self._last is not None:
                recorded, self._last = self._last, Recorded()
                warnings = [*self._vigil.take_warnings(), recorded.warning]
            else:
                recorded = self._recording.finish_call()
                self._recording.describe(_BETWEEN_CALLS, None)
                warnings = [*self._vigil.take_warnings(), self.sandbox.warning, recorded.warning]
            return recorded._replace(warning=" ".join(filter(None, warnings)) or None)

    def interrupt(self, *, children_too: bool) -> None:
        interrupt(self._process, self.sandbox.program is not None, self._recording.is_traced, children_too)

    def kill(self, because: str) -> None:
        self.ended_because = self.ended_because or because
        kill_tree(self._process, self.sandbox.program is not None, self._recording.is_traced, signal.SIGKILL, 0)

    def hang_up(self) -> None:
        """Ask it to exit, and have it killed if it lingers."""
        self.ended_because = self.ended_because or "it was closed"
        self._kill_at = min(self._kill_at, time.monotonic() + _GRACE)
        self.channel.hang_up()

    def close(self) -> None:
        """End it, and wait until its last changes are in the journal."""
        self.hang_up()
        self._thread.join()

    def _look(self) -> None:
        if not self.ended_because and (reason := self._vigil.look()):
            self.kill(reason)

    def _attend(self, python: str, started: Future[Process]) -> None:
        try:
            self._process = self._launch(python)
        except BaseException as error:
            self._clean_up()
            started.set_exception(error)
            return
        started.set_result(self._process)
        try:
            with suppress(EOFError):
                self._relay()
        except Exception as error:
            self.kill(f"it could not be looked after ({error})")
        finally:
            status = self._process.wait(_GRACE, grace=0).exit_status
            self.ended_because = self.ended_because or f"Python exited with the status {status % 256}"
            reply = self._reply(None)
            try:
                self._clean_up()
            finally:
                self.replies.put(reply)

    def _launch(self, python: str) -> Process:
        root, descriptor = self.sandbox.host.root, self.channel.kernels_end.fileno()
        command = self.sandbox.command([python, _KERNEL, str(descriptor), CALL_BEGINS, CALL_ENDS], root)
        line = self._recording.command(command, self.sandbox.wrappers)
        with ExitStack() as inherited:
            inherited.enter_context(self.channel.kernels_end)
            ends = []
            for reader, writer in (os.pipe(), os.pipe()):
                os.set_blocking(reader, False)
                self._pipes.append(reader)
                ends.append(writer)
                inherited.callback(os.close, writer)
            return Process(line, cwd=root, env=self.sandbox.env, stdout=ends[0], stderr=ends[1], pass_fds=[descriptor])

    def _relay(self) -> None:
        """Move output and messages until the kernel ends."""
        next_look = time.monotonic() + INTERVAL
        with selectors.PollSelector() as selector:
            selector.register(self.channel.socket, selectors.EVENT_READ)
            for position, pipe in enumerate(self._pipes):
                selector.register(pipe, selectors.EVENT_READ, position)
            while not self._process.drain(0):
                for key, _ in selector.select(INTERVAL):
                    if key.data is None:
                        for done in self.channel.receive():
                            self.replies.put(self._reply(done))
                    elif not self._read(key.data):
                        selector.unregister(key.fd)
                if time.monotonic() >= self._kill_at:
                    self.kill("it was closed")
                elif time.monotonic() >= next_look:
                    with self._turn:
                        self._look()
                    next_look = time.monotonic() + INTERVAL

    def _read(self, position: int) -> bool:
        """Take what one pipe holds. Return False at its end."""
        try:
            self._printed[position].feed(chunk := os.read(self._pipes[position], 1 << 20))
        except BlockingIOError:
            return True
        return bool(chunk)

    def _reply(self, done: dict[str, Any] | None) -> Reply:
        for position in range(len(self._pipes)):
            self._read(position)
        (stdout, stderr), self._printed = self._printed, [Capture(), Capture()]
        return Reply(done, stdout, stderr)

    def _clean_up(self) -> None:
        atexit.unregister(self.close)
        for pipe in self._pipes:
            os.close(pipe)
        self.channel.close()
        with self._turn:
            self._last = Recorded()
            self._vigil.end()
            self._last = finish(self.sandbox, self._recording)
