"""Cancelling a job from another process.

The request is a line in the job's lock file, and the process that holds the lock acts on it itself. So no signal is
sent to a server, or to a process that has reused a pid, and a request reaches other machines too.
"""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from scouthost.tasks.context import Context

_TICK = 0.2
# Its default action is to do nothing, so it cannot end a process.
_INTERRUPT = signal.SIGURG


def request_cancel(lock_path: str, start: float) -> None:
    """Ask the lock's holder to stop. The start of its run tells it from a later holder of the same file."""
    with suppress(FileNotFoundError), open(os.open(lock_path, os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW), "wb") as file:
        file.write(_request(start))


class JobCancel(threading.Event):
    """One job's cancellation. It follows its caller's, but setting it leaves the caller's other jobs alone."""

    def __init__(self, callers: threading.Event) -> None:
        super().__init__()
        self._callers = callers

    def is_set(self) -> bool:
        return super().is_set() or self._callers.is_set()

    def wait(self, timeout: float | None = None) -> bool:
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while not self.is_set() and (left := deadline - time.monotonic()) > 0:
            super().wait(min(left, 0.02))
        return self.is_set()


class _Watched(NamedTuple):
    start: float
    cancel: threading.Event
    thread: threading.Thread


class CancelWatch:
    """Looks for requests to the running jobs, on one thread for all: a thread costs more than a small job does."""

    def __init__(self) -> None:
        self._watched: dict[str, _Watched] = {}
        self._lock = threading.Lock()
        self._is_polling = False
        self._can_interrupt = False

    @contextmanager
    def watching(self, lock_path: str, start: float, cancel: threading.Event) -> Iterator[None]:
        """Set `cancel` on a request. A job on the main thread is interrupted too, so it need not be looking."""
        thread = threading.current_thread()
        if not self._can_interrupt and thread is threading.main_thread():
            self._can_interrupt = True
            if signal.getsignal(_INTERRUPT) == signal.SIG_DFL:
                signal.signal(_INTERRUPT, _stop_if_cancelled)
        try:
            with self._lock:
                self._watched[lock_path] = _Watched(start, cancel, thread)
                if not self._is_polling:
                    threading.Thread(target=self._poll, name="scouthost-cancel", daemon=True).start()
                    self._is_polling = True
            yield
        finally:
            self._watched.pop(lock_path, None)

    def _poll(self) -> None:
        while True:
            time.sleep(_TICK)
            with self._lock:
                if not (watched := self._watched.copy()):
                    self._is_polling = False
                    return
            for lock_path, (start, cancel, thread) in watched.items():
                if not cancel.is_set() and _is_requested(lock_path, start):
                    cancel.set()
                    if thread is threading.main_thread() and signal.getsignal(_INTERRUPT) is _stop_if_cancelled:
                        signal.pthread_kill(thread.ident or 0, _INTERRUPT)


def _request(start: float) -> bytes:
    return f"cancel {start!r}\n".encode()


def _is_requested(lock_path: str, start: float) -> bool:
    with suppress(OSError), open(lock_path, "rb") as file:
        return _request(start) in file.read()
    return False


def _stop_if_cancelled(*_: object) -> None:
    """Stop the main thread's job if it was cancelled. It may have ended since the signal was sent."""
    if context := Context.current():
        context.check_cancelled()
