"""The program that holds a session's variables. It runs in the sandbox, on the standard library of Python 3.8 or later.

It exchanges lines of JSON with its caller over a socket. It gets `extensions`, then `code` to run, and an `answer` to
each of its own `ask`s. It sends `ready` once, and `done` when code has ended.
"""

from __future__ import annotations

import ast
import asyncio
import base64
import importlib
import inspect
import io
import itertools
import json
import linecache
import os
import re
import signal
import socket
import sys
import threading
import traceback
import types
import warnings
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial
from typing import Any

_MOST_FIGURES, _MOST_FRAMES, _LONGEST_VALUE = 8, 6, 10_000
_STARTS_A_LOOP = re.compile(r"\basyncio\.(run|Runner)\(|\.run_until_complete\(")


class Kernel:
    """Code runs inside one event loop, which goes on turning between calls."""

    def __init__(self, descriptor: int, begin_mark: str, end_mark: str) -> None:
        os.set_inheritable(descriptor, False)
        self._socket = socket.socket(fileno=descriptor)
        self._marks = begin_mark, end_mark
        self._pid = os.getpid()
        self._sending = threading.Lock()
        self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        self._orders: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()
        self._asked: dict[int, Future[str]] = {}
        self._ask_numbers = itertools.count()
        self._call_numbers = itertools.count(1)
        self._is_running = False
        self._task: asyncio.Task[Any] | None = None
        # pickle and multiprocessing look for the session's classes in `__main__`.
        self._own_module, sys.modules["__main__"] = sys.modules["__main__"], types.ModuleType("__main__")
        self._namespace = vars(sys.modules["__main__"])

    def serve(self) -> None:
        signal.signal(signal.SIGINT, self._interrupt)
        threading.Thread(target=self._receive, daemon=True).start()
        while order := self._finish(self._loop.create_task(self._orders.get())):
            if "extensions" in order:
                self._install(order["extensions"])
                sys.path.insert(0, "")
                self._send(ready=True)
            else:
                self._send(done=self._call(order["code"]))
        # The caller may kill what lingers, so files that were left open are flushed first.
        self._namespace.clear()

    def _call(self, code: str) -> dict[str, Any]:
        os.path.exists(self._marks[0])  # which the tracer sees
        importlib.invalidate_caches()
        reply: dict[str, Any] = {"has_run": False}
        try:
            try:
                self._is_running = True
                parts = _compile(code, f"<call {next(self._call_numbers)}>")
                reply["has_run"] = True
                value = self._run(parts, is_in_loop=not _STARTS_A_LOOP.search(code))
                if value is not None:
                    self._namespace["_"] = value
                    reply["value"] = _shortened(repr(value))
                reply["figures"] = _figures(value)
            finally:
                self._is_running = False
        except BaseException as error:
            reply["error"] = _short_traceback(error)
            with suppress(Exception):
                _figures(None)  # or half a drawing would show in the next call
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        if os.getpid() != self._pid:  # the code forked
            os._exit(0)
        os.path.exists(self._marks[1])
        return reply

    def _run(self, parts: list[types.CodeType], *, is_in_loop: bool) -> Any:
        """Return the last part's value. Code that starts an event loop of its own cannot run inside ours."""
        if is_in_loop or any(part.co_flags & inspect.CO_COROUTINE for part in parts):
            self._task = self._loop.create_task(self._evaluate(parts))
            value, error = self._finish(self._task)
            if error:
                raise error
            return value
        self._task = None
        try:
            return [eval(part, self._namespace) for part in parts][-1]
        finally:
            asyncio.set_event_loop(self._loop)

    async def _evaluate(self, parts: list[types.CodeType]) -> tuple[Any, BaseException | None]:
        """An error is returned, since asyncio would lose the traceback of some kinds."""
        value = None
        try:
            for part in parts:
                value = eval(part, self._namespace)
                if part.co_flags & inspect.CO_COROUTINE:
                    value = await value
        except BaseException as error:
            return None, error
        return value, None

    def _finish(self, task: asyncio.Task[Any]) -> Any:
        """Turn the loop until a task is done, even if another task exits or is interrupted."""
        while not task.done():
            with suppress(KeyboardInterrupt, SystemExit, RuntimeError):
                self._loop.run_until_complete(task)
        return task.result()

    def _interrupt(self, *_: object) -> None:
        if not self._is_running:
            return
        if self._task and not self._task.done():
            running = asyncio.current_task(self._loop)
            if running is not self._task:
                self._loop.call_soon_threadsafe(self._task.cancel)
            if running is None:
                return
        raise KeyboardInterrupt

    def _install(self, extensions: list[dict[str, str]]) -> None:
        for position, sources in enumerate(extensions):
            for name, source in sources.items():
                module = sys.modules[name] = types.ModuleType(name)
                exec(compile(source, f"<extension {name}>", "exec", dont_inherit=True), vars(module))
            module.install(partial(self._ask, position), self._namespace)

    def _ask(self, extension: int, text: str) -> Future[str]:
        number = next(self._ask_numbers)
        answer = self._asked[number] = Future()
        answer.add_done_callback(lambda _: self._send(cancel=number) if answer.cancelled() else None)
        self._send(ask=number, extension=extension, text=text)
        return answer

    def _receive(self) -> None:
        # An interrupt must reach the main thread, to wake it from whatever it waits for.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        with suppress(OSError):
            for line in self._socket.makefile("rb"):
                message = json.loads(line)
                if "answer" not in message:
                    self._loop.call_soon_threadsafe(self._orders.put_nowait, message)
                    continue
                with suppress(InvalidStateError):  # it was cancelled
                    answer = self._asked.pop(message["answer"])
                    if "fault" in message:
                        answer.set_exception(RuntimeError(message["fault"]))
                    else:
                        answer.set_result(message["text"])
        self._loop.call_soon_threadsafe(self._orders.put_nowait, None)

    def _send(self, **message: Any) -> None:
        with self._sending, suppress(OSError):
            self._socket.sendall(json.dumps(message).encode() + b"\n")


def _compile(code: str, name: str) -> list[types.CodeType]:
    """Return the statements and, if the code ends in one, the expression that gives its value."""
    linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
    tree = compile(code, name, "exec", ast.PyCF_ONLY_AST | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    pieces: list[tuple[Any, str]] = [(tree, "exec")]
    if tree.body and isinstance(tree.body[-1], ast.Expr):
        pieces.append((ast.Expression(tree.body.pop().value), "eval"))
    return [compile(piece, name, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True) for piece, mode in pieces]


def _short_traceback(error: BaseException) -> str:
    """Return the first and last frames of the user's own code and libraries, and the message."""
    frames = traceback.extract_tb(error.__traceback__)
    frames[:] = [frame for frame in frames if frame.filename != __file__ and not frame.filename.startswith("<ext")]
    lines = traceback.format_list(frames)
    if len(lines) > _MOST_FRAMES:
        half = _MOST_FRAMES // 2
        lines[half:-half] = [f"  ... [{len(lines) - _MOST_FRAMES} frames omitted] ...\n"]
    if error.__cause__:
        lines += [*traceback.format_exception_only(type(error.__cause__), error.__cause__), "which caused\n"]
    return _shortened("".join([*lines, *traceback.format_exception_only(type(error), error)]))


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST_VALUE:
        return text
    half = _LONGEST_VALUE // 2
    return f"{text[:half]}\n... [{len(text) - _LONGEST_VALUE} chars elided] ...\n{text[-half:]}"


def _figures(value: Any) -> list[str]:
    """Return, as PNG in base64, pyplot's open figures, which are then closed, and a value that is a picture."""
    figures = []
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        figures = [pyplot.figure(number) for number in pyplot.get_fignums()[:_MOST_FIGURES]]
        pyplot.close("all")
    if hasattr(type(value), "savefig") and getattr(value, "figure", value) not in figures:
        figures.append(value)
    pictures = []
    for figure in figures:
        figure.savefig(buffer := io.BytesIO(), format="png", bbox_inches="tight")
        pictures.append(buffer.getvalue())
    if hasattr(type(value), "_repr_png_") and isinstance(picture := value._repr_png_(), bytes):
        pictures.append(picture)
    return [base64.b64encode(picture).decode() for picture in pictures]


if __name__ == "__main__":
    warnings.filterwarnings("ignore", message=".*(non-interactive|non-GUI backend)")  # of `pyplot.show()`
    kernel = Kernel(int(sys.argv[1]), sys.argv[2], sys.argv[3])
    sys.argv, sys.path = [""], sys.path[1:]
    kernel.serve()
