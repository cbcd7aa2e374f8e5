"""Time, as watches and waits see it."""

import time
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime

from scouthost import Caller
from scouthost_delegate.errors import BadValue

LONGEST_WAIT = 3600
_TICK = 0.1


class Clock:
    """The real time. Give a subclass to `using` to test deadlines without waiting for them."""

    def now(self) -> float:
        """Seconds since the epoch."""
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


injected_clock: ContextVar[Clock | None] = ContextVar("delegate_clock", default=None)


def now() -> float:
    return (injected_clock.get() or Clock()).now()


def iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def ticks(caller: Caller, timeout: float | None) -> Iterator[None]:
    """Yield at once, and then at short intervals until the time is up. It raises when the caller cancels."""
    if timeout is not None and not 0 <= timeout <= LONGEST_WAIT:
        raise BadValue(f"timeout is {timeout:g}. Give 0 to {LONGEST_WAIT} seconds, and wait again if you need more.")
    clock = injected_clock.get() or Clock()
    end = float("inf") if timeout is None else clock.now() + timeout
    yield
    while (left := end - clock.now()) > 0:
        clock.sleep(min(_TICK, left))
        caller.check_cancelled()
        yield
