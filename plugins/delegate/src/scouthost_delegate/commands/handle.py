"""A command that runs in the sandbox while its caller goes on."""

from __future__ import annotations

import atexit
import os
import shutil
import signal
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future
from typing import Any

from scouthost import Cancelled, Capture, Host, Process
from scouthost_delegate.errors import BadType, BadValue
from scouthost_delegate.store import new_id
from scouthost_delegate.values import BashResult, LaunchContext
from scouthost_exec import Confined, confine

MOST_LIVE = 32
PLAIN_OUTPUT = {"NO_COLOR": "1", "TERM": "dumb", "CLICOLOR": "0", "FORCE_COLOR": "0"}
_THREAD = "scouthost-delegate-command"
_LONGEST_COMMAND = 100_000
_CALLBACK_SECONDS = 5.0


def prepare(
    host: Host, command: str, cwd: str | os.PathLike[str] | None = None, mode: str | None = None
) -> tuple[LaunchContext, Confined]:
    """Check a launch, and put it under the sandbox and the policy of the `bash` task."""
    if not isinstance(command, str) or not command.strip():
        raise BadType("command must be text that is not empty.")
    if mode is not None and not isinstance(mode, str):
        raise BadType('mode must be text, such as "python-script", or None.')
    try:
        size = len(os.fsencode(command))
    except UnicodeEncodeError as error:
        raise BadValue(f"command is not valid Unicode at character {error.start}. Remove that one.") from None
    if "\0" in command or size > _LONGEST_COMMAND:
        raise BadValue(f"command holds a NUL or is over {_LONGEST_COMMAND} bytes. Put it in a script, and run that.")
    shell = shutil.which("bash") or "/bin/sh"
    confined = confine(host, [shell, "-c", "--", command], cwd=cwd, env=PLAIN_OUTPUT)
    return LaunchContext(command, str(confined.cwd), shell, mode), confined


class BashHandle:
    """A running command. `await` it for its `BashResult`; cancelling that wait leaves it running.

    Attributes:
        id: Its `job_id` in a watch.
    """

    def __init__(
        self, context: LaunchContext, confined: Confined, cancel: threading.Event, output: Capture | None = None
    ) -> None:
        if sum(thread.name == _THREAD for thread in threading.enumerate()) >= MOST_LIVE:
            raise BadValue(f"{MOST_LIVE} commands are running already. Wait for one, or kill it.")
        self.id = new_id("handle")
        self._context = context
        self._confined = confined
        self._output = output or Capture(512 * 1024, 1536 * 1024)
        self._result: Future[BashResult] = Future()
        self._result.set_running_or_notify_cancel()  # so that no waiter can cancel it for the others
        self._endings: list[threading.Thread] = []
        self._is_abandoned = False
        started: Future[Process] = Future()
        self._thread = threading.Thread(target=self._attend, args=(started, cancel), name=_THREAD, daemon=True)
        self._thread.start()
        self._process = started.result()

    @property
    def context(self) -> LaunchContext:
        return self._context

    @property
    def pid(self) -> int:
        """Of the leader of its process group, which is the sandbox if there is one."""
        return self._process.pid

    @property
    def running(self) -> bool:
        return not self._result.done()

    def poll(self) -> BashResult | None:
        """The result, or None while it runs."""
        return None if self.running else self._result.result()

    def wait(self) -> BashResult:
        """As `await`, for code that is not async."""
        result = self._result.result()
        self._await_callbacks()
        return result

    def __await__(self) -> Generator[Any, None, BashResult]:
        import asyncio

        return asyncio.wrap_future(self._result).__await__()

    def output(self) -> str:
        """What it has printed so far: the first 512 KiB and the last 1.5 MiB."""
        return self._output.text()

    def tail(self, n: int = 50) -> str:
        """The last `n` lines so far."""
        return last_lines(self.output(), n)

    def kill(self, sig: int = signal.SIGTERM, grace: float = 5.0) -> None:
        """Signal the command and all that it started. TERM turns into KILL after `grace` seconds."""
        if sig != 0 and sig not in signal.valid_signals():
            raise BadValue(f"sig is {sig!r:.80}. Give a signal's number, such as signal.SIGINT.")
        if not isinstance(grace, int | float):
            raise BadType(f"grace is {grace!r:.80}. Give a number of seconds.")
        if not self.running:
            return
        if sig == signal.SIGTERM:
            ending = threading.Thread(target=self._confined.kill, args=(self._process, sig, grace), daemon=True)
            ending.start()
            self._endings.append(ending)
        else:
            self._confined.kill(self._process, sig)

    def add_done_callback(self, fn: Callable[[BashResult], object]) -> Callable[[], None]:
        """Call `fn` with the result, perhaps on another thread. Returns a function that unsubscribes it."""
        unsubscribed = threading.Event()
        self._result.add_done_callback(lambda done: None if unsubscribed.is_set() else fn(done.result()))
        return unsubscribed.set

    def _attend(self, started: Future[Process], cancel: threading.Event) -> None:
        # The sandbox dies with the thread that starts it, so that is this one.
        confined = self._confined
        try:
            process = self._process = Process(
                confined.command, cwd=confined.cwd, env=confined.env, stdout=self._output, stderr=self._output
            )
        except Exception as error:
            started.set_exception(error)
            return
        atexit.register(self._end_at_exit)
        started.set_result(process)
        try:
            result = self._await_end(cancel)
            # Being killed because Python exits is no outcome of the command's, and a watch must not record it as one.
            if not self._is_abandoned:
                self._result.set_result(result)
        except Exception as error:
            self._result.set_exception(error)
        finally:
            atexit.unregister(self._end_at_exit)

    def _await_end(self, cancel: threading.Event) -> BashResult:
        try:
            try:
                self._process.drain(None, cancel)
            except Cancelled:
                self.kill()
                self._process.drain(None)
            for ending in self._endings:  # without a sandbox, the shell's children may still be cleaning up
                ending.join()
        finally:
            status, _, duration = self._process.wait(0)
            warning = self._confined.final_warning()
            # Callbacks may start further commands, so this one no longer counts as live.
            self._thread.name = f"{_THREAD}-ended"
        exit_code = status if status >= 0 else 128 - status
        return BashResult(exit_code, self.output(), duration, self._context, warning, self._confined.changed)

    def _await_callbacks(self) -> None:
        """A watch records the end in one. The wait is bounded, since a callback may itself wait for the caller."""
        if threading.current_thread() is not self._thread:
            self._thread.join(_CALLBACK_SECONDS)

    def _end_at_exit(self) -> None:
        if self.running:
            self._is_abandoned = True
            self.kill(signal.SIGKILL)
            # Its thread still has to set aside what it wrote where it may not.
            self._thread.join(_CALLBACK_SECONDS)
        else:
            self._await_callbacks()


def last_lines(text: str, count: int) -> str:
    return "".join(text.splitlines(keepends=True)[-count:]) if count > 0 else ""
