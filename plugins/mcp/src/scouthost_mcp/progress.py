"""A job's progress and log lines, as progress notifications."""

import asyncio
import threading
import time
from concurrent.futures import Future
from typing import Any

from mcp.server import ServerRequestContext

from scouthost import Observer
from scouthost_mcp.text import sendable

_INTERVAL = 0.1
_MESSAGE_CHARACTERS = 1000


class Progress(Observer):
    """Sends nothing unless the client asked for progress. It is made on the event loop, and called from any thread."""

    def __init__(self, request: ServerRequestContext[Any]) -> None:
        self._session = request.session
        self._is_wanted = (request.meta or {}).get("progress_token") is not None
        self._loop = asyncio.get_running_loop()
        self._lock = threading.Lock()
        self._sent = 0.0
        self._sent_at = 0.0
        self._last_sending: Future[None] | None = None

    def log(self, job: str, message: str) -> None:
        self.progress(job, 0, None, message)

    def progress(self, job: str, done: float, total: float | None, message: str) -> None:
        with self._lock:
            if not self._is_wanted or (done != total and time.monotonic() - self._sent_at < _INTERVAL):
                return
            # The protocol wants each value above the last, while each job of a graph counts from nothing.
            if done <= self._sent:
                if total:
                    message = f"{message} {done:g}/{total:g}"
                done, total = self._sent + 0.001, None
            self._sent, self._sent_at = done, time.monotonic()
            shown = sendable(message.strip()[:_MESSAGE_CHARACTERS])
            sending = self._session.report_progress(done, total, shown or None)
            self._last_sending = asyncio.run_coroutine_threadsafe(sending, self._loop)

    def warning(self, message: str) -> None:
        """Warnings travel in the result."""

    async def flush(self) -> None:
        """A notification that arrives after the result is dropped by the client."""
        if self._last_sending:
            await asyncio.wait([asyncio.wrap_future(self._last_sending)], timeout=1)
