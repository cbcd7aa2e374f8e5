"""Turns of one chat run one after another, so that each sees all the earlier ones."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from scouthost import Context, FileLock, ParameterError, TaskError
from scouthost_cortex.store.shelf import Resource
from scouthost_cortex.store.workspace import Workspace

MAX_WAIT = 3600

# How many turns enclose this call: an agent has Cortex among its tools.
_depth: ContextVar[int] = ContextVar("cortex_turn_depth", default=0)


@contextmanager
def taking_turn(context: Context, workspace: Workspace, locate: Callable[[], Resource]) -> Iterator[Resource]:
    """Wait until the chat that `locate` gives is free, and keep it."""
    token = _depth.set(_depth.get() + 1)
    try:
        while True:
            resource = locate()
            workspace.check_may_change(resource)
            resource.shelf.folder.mkdir(parents=True, exist_ok=True)
            with _lock(resource, _patience(context, resource)):
                if locate() == resource:  # it may have moved while we waited
                    resource.check_changeable()
                    yield resource
                    return
    finally:
        _depth.reset(token)


@contextmanager
def between_turns(resource: Resource) -> Iterator[None]:
    """Keep a chat that is free now, or refuse."""

    def refuse() -> None:
        raise ParameterError(f"A turn of {resource} is in progress. Try again when it has ended.")

    with _lock(resource, refuse):
        yield


def _patience(context: Context, resource: Resource) -> Callable[[], None]:
    deadline = time.monotonic() + MAX_WAIT
    is_announced = False

    def check() -> None:
        nonlocal is_announced
        context.check_cancelled()
        # The turn in progress may be this agent's own, or be waiting for it.
        if _depth.get() > 1:
            raise ParameterError(
                f"A turn of {resource} is in progress, perhaps your own. Use another conversation, or just answer."
            )
        if time.monotonic() > deadline:
            raise TaskError(f"Other turns have kept {resource} busy for {MAX_WAIT // 60} minutes. Try again later.")
        if not is_announced:
            context.log(f"Waiting for the turn in progress in {resource}.")
            is_announced = True

    return check


def _lock(resource: Resource, while_waiting: Callable[[], object]) -> FileLock:
    key = hashlib.sha256(os.fsencode(resource.name)).hexdigest()
    return FileLock(resource.shelf.folder / f".turn-{key}.lock", while_waiting)
