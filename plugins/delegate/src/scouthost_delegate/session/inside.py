"""`rlm`, `bash`, `agent_message` and `job_watch` as a session has them. Each call is carried out outside the sandbox.

This file runs in the project's Python, on the standard library. It checks nothing, since it could be bypassed.
"""

from __future__ import annotations

import asyncio
import builtins
import signal
import sys
import threading
import types
from collections.abc import Callable, Generator
from concurrent.futures import Future
from typing import Any

from scouthost_delegate.search import SearchResult, bounded_search
from scouthost_delegate.session.wire import decode, encode
from scouthost_delegate.values import BashResult, ChildHandle, DeliveryStage, LaunchContext, print_receipt


class _Outside:
    def __init__(self, ask: Callable[[str], Future[str]]) -> None:
        self._ask = ask

    def call(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        answer = self._ask(encode([name, arguments, keywords]))
        try:
            return self._read(answer.result())
        finally:
            answer.cancel()

    async def call_async(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        return self._read(await asyncio.wrap_future(self._ask(encode([name, arguments, keywords]))))

    def function(self, name: str, about: dict[str, Any]) -> Callable[..., Any]:
        """Return a stand-in for one of the API's functions, with its help."""

        def plain(*arguments: Any, **keywords: Any) -> Any:
            return self.call(name, *arguments, **keywords)

        async def awaited(*arguments: Any, **keywords: Any) -> Any:
            result = await self.call_async(name, *arguments, **keywords)
            if name in ("job_watch.consume", "job_watch.wait"):
                print_receipt(result["events"])
            return result

        function = awaited if about["is_async"] else plain
        function.__name__ = function.__qualname__ = name.rpartition(".")[2]
        function.__doc__ = about["help"]
        return function

    def _read(self, text: str) -> Any:
        answer = decode(text, lambda id, context: BashHandle(self, id, context))
        if "error" in answer:
            bases = tuple(getattr(builtins, name) for name in answer["bases"])
            raise type(answer["error"], bases, {"__module__": "builtins"})(answer["message"])
        return answer["value"]


class BashHandle:
    """A running command. `await` it for its `BashResult`; cancelling that wait leaves it running."""

    def __init__(self, outside: _Outside, id: str, context: LaunchContext) -> None:
        self._outside = outside
        self._context = context
        self.id = id

    def __repr__(self) -> str:
        return f"<BashHandle {self.id}: {self._context.command[:80]}>"

    def __await__(self) -> Generator[Any, None, Any]:
        return self._outside.call_async("handle.wait", self).__await__()

    @property
    def context(self) -> LaunchContext:
        return self._context

    @property
    def pid(self) -> Any:
        """As the machine numbers it. The session's sandbox cannot see that process."""
        return self._outside.call("handle.pid", self)

    @property
    def running(self) -> bool:
        return self.poll() is None

    def poll(self) -> Any:
        """Return the result, or None while it runs."""
        return self._outside.call("handle.poll", self)

    def wait(self) -> Any:
        """As `await`, for code that is not async."""
        return self._outside.call("handle.wait", self)

    def output(self) -> Any:
        """Return what it has printed so far."""
        return self._outside.call("handle.output", self)

    def tail(self, n: int = 50) -> Any:
        """Return the last `n` lines so far."""
        return self._outside.call("handle.tail", self, n)

    def kill(self, sig: int = signal.SIGTERM, grace: float = 5.0) -> None:
        """Signal the command and all that it started. TERM turns into KILL after `grace` seconds."""
        self._outside.call("handle.kill", self, sig, grace)

    def add_done_callback(self, fn: Callable[[BashResult], object]) -> Callable[[], None]:
        """Call `fn` with the result, on another thread. Returns a function that unsubscribes it."""
        unsubscribed = threading.Event()

        def report() -> None:
            result = self.wait()
            if not unsubscribed.is_set():
                fn(result)

        threading.Thread(target=report, daemon=True).start()
        return unsubscribed.set


def install(ask: Callable[[str], Future[str]], namespace: dict[str, Any]) -> None:
    outside = _Outside(ask)
    functions = {name: outside.function(name, about) for name, about in outside.call("describe").items()}

    class Rlm(types.ModuleType):
        __call__ = staticmethod(functions["rlm"])

    modules = {name: types.ModuleType(name) for name in ("agent_message", "job_watch", "rlm.workflow")}
    rlm = modules["rlm"] = Rlm("rlm", functions["rlm"].__doc__)
    for name, function in functions.items():
        owner, _, own_name = name.rpartition(".")
        if owner:
            setattr(modules[owner], own_name, function)
    workflow = modules["rlm.workflow"]
    vars(workflow).update(bounded_search=bounded_search, SearchResult=SearchResult, DeliveryStage=DeliveryStage)
    ready = {"rlm": rlm, "bash": functions["bash"]}
    ready.update(agent_message=modules["agent_message"], job_watch=modules["job_watch"])
    classes = (BashHandle, BashResult, ChildHandle, DeliveryStage, LaunchContext, SearchResult)
    vars(rlm).update(ready, workflow=workflow, **{cls.__name__: cls for cls in classes})
    namespace.update(ready)
    # The real package could not work here, where the project's records are read-only.
    sys.modules.update({"rlm": rlm, "rlm.workflow": workflow, "scouthost_delegate": rlm})
