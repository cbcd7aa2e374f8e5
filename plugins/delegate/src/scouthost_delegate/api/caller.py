"""The project and the caller of a call to the Python API."""

import asyncio
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any

import attrs

from scouthost import Context, Host, ParameterError
from scouthost_delegate.clock import Clock, injected_clock
from scouthost_delegate.errors import BadShape, BadType
from scouthost_delegate.shapes import as_given

_chosen_host: ContextVar[Host | None] = ContextVar("delegate_host", default=None)


@contextmanager
def using(host: Host, *, clock: Clock | None = None) -> Iterator[None]:
    """Within this block, the API acts in this host's project and with its rights, not in the working directory.

    Inside a job it always acts for that job's caller.

    Args:
        host: Such as `Host(root, allow_write=["/srv/consumer"])`.
        clock: In place of the real time, for the watches and waits of this process.
    """
    host_token, clock_token = _chosen_host.set(host), injected_clock.set(clock)
    try:
        yield
    finally:
        injected_clock.reset(clock_token)
        _chosen_host.reset(host_token)


def current_host() -> Host:
    return context.host if (context := Context.current()) else _chosen_host.get() or Host(".")


def given(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """Without those left at None, which a grant may hide."""
    return {name: value for name, value in inputs.items() if value is not None}


async def call(task: str, **inputs: Any) -> Any:
    """Run a task on a thread, so that the event loop goes on. Cancelling the call stops the task."""
    outer, cancel = current_host(), threading.Event()
    host = outer.acting_for(attrs.evolve(outer.caller, cancel=cancel))
    try:
        job = host.job("Delegate", task, **given(inputs))
    except ParameterError as error:
        if str(error).startswith(("task_contract.", "outcome.")):
            raise BadShape(str(error)) from None
        raise
    # Not the loop's own few threads: waits would use them up, and hold back the call that ends those waits.
    thread = ThreadPoolExecutor(1)
    running = asyncio.wrap_future(thread.submit(copy_context().run, job.run))
    thread.shutdown(wait=False)
    try:
        while not (await asyncio.wait([running], timeout=0.1))[0]:
            outer.caller.check_cancelled()
        return running.result()
    finally:
        cancel.set()
        running.cancel()


def shape(name: str, value: object, cls: type[attrs.AttrsInstance]) -> dict[str, Any] | None:
    """A contract or an outcome, as a task takes it."""
    if isinstance(value, cls):
        return as_given(value)
    if value is not None and not isinstance(value, dict):
        raise BadType(f"{name} must be a dict or a {cls.__name__}, not a {type(value).__name__}.")
    return value


def require_text(**texts: object) -> None:
    for name, value in texts.items():
        if not isinstance(value, str):
            raise BadType(f"{name} must be a string, not a {type(value).__name__}.")
