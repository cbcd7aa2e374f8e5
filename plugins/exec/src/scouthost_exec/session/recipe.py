"""A session's calls as one script, by which the task `python` can write its files again."""

from __future__ import annotations

import warnings

_REPLAY = """\
import ast as _ast, asyncio as _asyncio, inspect as _inspect

_loop = _asyncio.new_event_loop()


def _call(code, fails=False):
    async def run():
        if _inspect.iscoroutine(value := eval(compiled, globals())):
            await value

    compiled = compile(code, "<call>", "exec", _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    _asyncio.set_event_loop(_loop)
    try:
        if compiled.co_flags & _inspect.CO_COROUTINE or "asyncio.run(" not in code:
            _loop.run_until_complete(run())
        else:
            exec(compiled, globals())
    except BaseException:
        if not fails:
            raise

"""


class Recipe:
    """The calls so far.

    Attributes:
        unseen: What the script leaves out, for the lineage of the files.
    """

    def __init__(self) -> None:
        self.unseen: list[str] = []
        self._calls: list[tuple[str, bool]] = []

    def add(self, code: str, *, has_failed: bool) -> None:
        """A call that failed is kept, since what it did up to its error may matter."""
        self._calls.append((code, has_failed))

    def leave_out(self, phrase: str) -> None:
        if phrase not in self.unseen:
            self.unseen.append(phrase)

    def script(self) -> str:
        """Return the calls one after another if that is a valid script, or else a program that replays them."""
        plain = "\n".join(code for code, _ in self._calls)
        if not any(has_failed for _, has_failed in self._calls) and _is_plain_script(plain):
            return plain
        lines = (
            f"_call({code!r}, fails=True)" if has_failed else f"_call({code!r})" for code, has_failed in self._calls
        )
        return "\n".join([_REPLAY, *lines])


def _is_plain_script(code: str) -> bool:
    """Return whether it compiles without a top-level `await`, and starts no task on the session's event loop."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(code, "<calls>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return "create_task" not in code and "ensure_future" not in code
