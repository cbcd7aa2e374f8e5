"""A value that may take long to compute, and that a page should nevertheless have at once."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sized
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T", bound=Sized)

# How long a request waits for a survey that has been quick, and for one that has not.
_PATIENCE_SECONDS, _GLANCE_SECONDS = 2.0, 0.01
# A slow one rests this many times as long as it took, so that an open page does not keep a core busy.
_REST = 4


class Finding(NamedTuple, Generic[T]):
    """What a survey found.

    Attributes:
        value: Empty until the first survey has ended.
        time: When that survey began, in seconds since the epoch; None if there has been none.
        is_fresh: Whether it was made for this very request.
    """

    value: T
    time: float | None = None
    is_fresh: bool = False


class Survey(Generic[T]):
    """Computes a value on a thread of its own. A request waits for that if it is quick, and else takes the last.

    Args:
        compute: Makes the value.
        empty: The value until that has first ended.
        most_awaited: A survey that finds more items than this counts as slow.
    """

    def __init__(self, compute: Callable[[], T], empty: T, most_awaited: int) -> None:
        self._most_awaited = most_awaited
        self._compute = compute
        self._finding = Finding(empty)
        self._error: Exception | None = None
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._is_quick = True
        self._began = self._rests_until = 0.0

    def get(self) -> Finding[T]:
        """Return the latest finding, or raise what the latest survey did."""
        asked = time.time()
        thread = self.begin()
        if thread and self._is_quick:
            thread.join(_PATIENCE_SECONDS)
            # One that was already under way may have missed what happened just before this request.
            if not thread.is_alive() and self._is_quick and self._began < asked:
                thread = self.begin() or thread
                thread.join(_PATIENCE_SECONDS)
            if thread.is_alive():
                self._is_quick = False
        elif thread:
            thread.join(_GLANCE_SECONDS)
        if self._error:
            raise self._error
        return self._finding._replace(is_fresh=(self._finding.time or 0) >= asked)

    def begin(self) -> threading.Thread | None:
        """Start a survey if one is due, and return the thread of the one that is under way."""
        with self._lock:
            if self._thread and self._thread.is_alive():
                return self._thread
            if not self._is_quick and time.monotonic() < self._rests_until:
                return None
            self._thread = threading.Thread(target=self._run, daemon=True)
            self._thread.start()
            return self._thread

    def hurry(self) -> None:
        """End the rest, because something is known to have changed."""
        self._rests_until = 0.0

    def _run(self) -> None:
        began = self._began = time.time()
        try:
            self._finding, self._error = Finding(self._compute(), began), None
        except Exception as error:  # the page that asks shows it
            self._error = error
        seconds = time.time() - began
        self._is_quick = len(self._finding.value) <= self._most_awaited and seconds < _PATIENCE_SECONDS
        self._rests_until = time.monotonic() + _REST * seconds
