"""Carrying out what a session asks, through the Python API, as the session's owner.

Any code in the sandbox can ask, so only the listed functions can be named, and they get nothing but JSON and handles.
"""

from __future__ import annotations

import asyncio
import inspect
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import attrs

from scouthost import Host, ScouthostError
from scouthost_delegate.api import agent_message, job_watch, workflow
from scouthost_delegate.api.caller import call, current_host, using
from scouthost_delegate.api.children import rlm
from scouthost_delegate.api.commands import bash
from scouthost_delegate.commands.handle import BashHandle
from scouthost_delegate.session.wire import decode, encode
from scouthost_delegate.values import BashResult
from scouthost_exec import SessionExtension

_MODULES = ("values", "search", "session.wire", "session.inside")
_API: dict[str, Callable[..., Any]] = {
    "rlm": rlm.__call__,
    **{f"rlm.{name}": getattr(rlm, name) for name in ("list_subagents", "wait", "delete_subagent")},
    "rlm.workflow.stage_delivery": workflow.stage_delivery,
    "bash": bash,
    **{f"agent_message.{name}": getattr(agent_message, name) for name in agent_message.__all__},
    **{f"job_watch.{name}": getattr(job_watch, name) for name in job_watch.__all__},
}
# What code may catch an error by.
_CAUGHT_AS = (FileNotFoundError, NotADirectoryError, FileExistsError, TypeError, ValueError, RuntimeError)
_TICK = 0.02


class Bridge:
    """One session's way to the API, and the commands that it has started."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._handles: dict[str, BashHandle] = {}
        self._is_closed = False

    def extension(self) -> SessionExtension:
        package = Path(__file__).parents[1]
        modules = {f"scouthost_delegate.{name}": package / f"{name.replace('.', '/')}.py" for name in _MODULES}
        return SessionExtension(modules, self._answer, self._close)

    def _answer(self, text: str, cancel: threading.Event) -> str:
        name, arguments, keywords = decode(text, lambda id, _: self._handles[id])
        function = _FUNCTIONS[name]
        try:
            with using(self._host.acting_for(attrs.evolve(self._host.caller, cancel=cancel))):
                value = function(*arguments, **keywords)
                value = asyncio.run(value) if inspect.iscoroutine(value) else value
        except (ScouthostError, OSError, *_CAUGHT_AS) as error:
            bases = [kind.__name__ for kind in _CAUGHT_AS if isinstance(error, kind)] or ["RuntimeError"]
            return encode({"error": type(error).__name__, "bases": bases, "message": str(error)})
        if isinstance(value, BashHandle):
            self._handles[value.id] = value
            if self._is_closed:
                value.kill()
        return encode({"value": value})

    def _close(self) -> None:
        self._is_closed = True
        for handle in list(self._handles.values()):
            handle.kill()


def _describe() -> dict[str, dict[str, Any]]:
    described = {}
    for name, function in _API.items():
        signature = inspect.signature(function)
        parameters = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
        usage = f"{name}{inspect.Signature(parameters)}"
        described[name] = {
            "is_async": inspect.iscoroutinefunction(function),
            "help": f"{usage}\n\n{inspect.getdoc(function)}",
        }
    return described


def _wait_for(handle: BashHandle) -> BashResult:
    caller = current_host().caller
    while handle.running and not caller.cancel.wait(_TICK):
        pass
    caller.check_cancelled()
    return handle.wait()


async def _consume(id: str | None = None) -> Any:
    return await call("delegate_consume", id=id)


async def _wait(ids: Sequence[str] | None = None, *, timeout: float | None = None) -> Any:
    return await call("delegate_watch_wait", ids=ids, timeout=timeout)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **_API,
    # The session prints these two's receipt. Here it would land in the server's own output.
    "job_watch.consume": _consume,
    "job_watch.wait": _wait,
    "describe": _describe,
    "handle.wait": _wait_for,
    "handle.pid": lambda handle: handle.pid,
    **{f"handle.{name}": getattr(BashHandle, name) for name in ("poll", "output", "tail", "kill")},
}
