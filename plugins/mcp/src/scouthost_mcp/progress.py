"""A job's progress and log lines, as progress notifications to whichever requests are waiting for it."""

import asyncio
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any

from scouthost import Observer
from scouthost_mcp.text import sendable

LONGEST_SILENCE = 2.0
_INTERVAL = 0.1
_MESSAGE_CHARACTERS = 1000


class Progress:
    """The notifications of one request. It is made on the event loop, and called from any thread."""

    def __init__(self, send: Callable[[float, float | None, str | None], Coroutine[Any, Any, None]]) -> None:
        self._send = send
        self._loop = asyncio.get_running_loop()
        self._lock = threading.Lock()
        self._sent = 0.0
        self._sent_at = 0.0
        self._last_sending: Future[None] | None = None

    def report(self, done: float, total: float | None, message: str) -> None:
        with self._lock:
            if done != total and time.monotonic() - self._sent_at < _INTERVAL:
                return
            # The protocol wants each value above the last, while each job of a graph counts from nothing.
            if done <= self._sent:
                if total:
                    message = f"{message} {done:g}/{total:g}"
                done, total = self._sent + 0.001, None
            self._sent, self._sent_at = done, time.monotonic()
            shown = sendable(message.strip()[:_MESSAGE_CHARACTERS])
            sending = self._send(float(done), None if total is None else float(total), shown or None)
            self._last_sending = asyncio.run_coroutine_threadsafe(sending, self._loop)

    def break_silence(self) -> None:
        """Say that the job is alive, unless it has just said so itself. Some clients give up on a silent call."""
        if time.monotonic() - self._sent_at >= LONGEST_SILENCE / 2:
            self.report(0, None, "still running")

    async def flush(self) -> None:
        """Wait for the last notification to leave, since the client drops one that arrives after the result."""
        if self._last_sending:
            await asyncio.wait([asyncio.wrap_future(self._last_sending)], timeout=1)


class Relay(Observer):
    """Hears a job, which may outlive the request that started it, and tells the requests that now wait for it."""

    def __init__(self) -> None:
        self.listeners: list[Progress] = []

    def log(self, job: str, message: str) -> None:
        self.progress(job, 0, None, message)

    def progress(self, job: str, done: float, total: float | None, message: str) -> None:
        for listener in self.listeners.copy():
            listener.report(done, total, message)

    def warning(self, message: str) -> None:
        """Say nothing, since warnings travel in the result."""
