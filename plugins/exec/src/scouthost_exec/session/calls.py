"""The task `python_repl`: finding the caller's session, running one call in it, and making the result."""

from __future__ import annotations

import base64
import json
import math
import threading
import time
import weakref
from collections.abc import Iterable
from contextlib import suppress
from queue import Empty
from typing import Any

from scouthost import Context, Host, ParameterError, SilentObserver
from scouthost_exec.hints import hint_for
from scouthost_exec.recording.recorded import Recorded
from scouthost_exec.running import keys_of, seconds_allowed, shown_streams
from scouthost_exec.sandbox.environment import leading_environment
from scouthost_exec.sandbox.pinned import pin_warning
from scouthost_exec.scripts import PYTHON, encoded, interpreter
from scouthost_exec.session.process import KernelProcess, Reply
from scouthost_exec.session.recipe import Recipe
from scouthost_exec.streams import Stream

_TICK = 0.02
_INTERRUPTS = 5  # one a second
_MOST_FIGURES = 10

# A task has nowhere else to keep something between its calls. All views of a host share its `plugins`, so that stands
# for the host, and its sessions end when it is collected.
_sessions: weakref.WeakKeyDictionary[object, dict[str, Session]] = weakref.WeakKeyDictionary()


def run_call(context: Context, code: str, timeout: float | None, reset: bool) -> dict[str, Any]:
    if not reset and not code.strip():
        raise ParameterError("There is nothing to run. Give code, or reset=true.")
    encoded(code, "code")
    seconds = seconds_allowed(context.host, timeout)
    # Callers with another name, grant or access never share a session, which acts with its owner's rights.
    owner = json.dumps([context.host.to_json(), context.host.caller.agent])
    session = _sessions.setdefault(context.host.plugins, {}).setdefault(owner, Session())
    while not session.lock.acquire(timeout=_TICK):
        context.check_cancelled()
    try:
        return session.call(context, code, seconds, reset)
    finally:
        session.lock.release()


class Session:
    """One owner's kernel, which is started at need, and the calls that it has run."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._kernel: KernelProcess | None = None
        self._recipe = Recipe()
        self._ending: weakref.finalize[[], Session] | None = None

    def call(self, context: Context, code: str, seconds: float, reset: bool) -> dict[str, Any]:
        warnings: list[str | None] = []
        if self._kernel and (reset or not self._kernel.begin(code, context.job)):
            if not reset:
                warnings.append(
                    f"The earlier variables are gone: the session ended because {self._kernel.ended_because}."
                )
            warnings.append(self._drop(self._kernel).warning)
        if not code.strip():
            return {"stdout": "", "stderr": ""} | keys_of(Recorded(warning=_joined(warnings)))
        if (kernel := self._kernel) is None:
            kernel = self._start(context)
            kernel.begin(code, context.job)
            warnings.append(pin_warning(context.root, leading_environment(context.root)))
        is_late = True
        try:
            reply = _wait(kernel, seconds or math.inf, context)
            is_late = reply is None
            reply = reply or _interrupt(kernel)
        except BaseException:
            # A cancelled call has no result to hold the warning.
            if warning := self._record(context, kernel, code, _interrupt(kernel), is_late).warning:
                context.warn(warning)
            raise
        recorded = self._record(context, kernel, code, reply, is_late)
        result = _result(context, kernel, reply)
        if is_late:
            result["timed_out"] = True
            result["hint"] = f"It was interrupted after {seconds:g} s. Give a larger timeout, or 0 for no limit."
        return result | keys_of(recorded._replace(warning=_joined([*warnings, recorded.warning])))

    def _start(self, context: Context) -> KernelProcess:
        # The kernel gets a host of its own, since it would keep the owner's from being collected.
        host = Host.from_json(context.host.to_json(), observer=SilentObserver())
        self._kernel, self._recipe = KernelProcess(host, interpreter(context, PYTHON)), Recipe()
        self._ending = weakref.finalize(self, self._kernel.hang_up)
        return self._kernel

    def _drop(self, kernel: KernelProcess) -> Recorded:
        self._kernel = None
        if self._ending:
            self._ending.detach()
        kernel.close()
        return kernel.record()

    def _record(self, context: Context, kernel: KernelProcess, code: str, reply: Reply, is_late: bool) -> Recorded:
        recorded, recipe = kernel.record(), self._recipe
        if is_late or reply.done is None:
            recipe.leave_out("a call of the session that was interrupted")
        elif reply.done.get("has_run"):
            recipe.add(code, has_failed="error" in reply.done)
        if kernel.channel.was_asked:
            recipe.leave_out("what the session asked of other plugins")
        if lineage := recorded.lineage:
            context.note_files(
                wrote=lineage.wrote,
                seen=lineage.seen,
                unseen=[*lineage.unseen, *recipe.unseen],
                repeat=("python", {"code": recipe.script()}) if lineage.wrote else None,
            )
        return recorded


def _wait(kernel: KernelProcess, seconds: float, context: Context) -> Reply | None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(Empty):
            return kernel.replies.get(timeout=_TICK)
        context.check_cancelled()
    return None


def _interrupt(kernel: KernelProcess) -> Reply:
    """Stop the running call. The session's other processes are spared at first, since they may serve later calls."""
    for attempt in range(_INTERRUPTS):
        kernel.interrupt(children_too=attempt > 0)
        with suppress(Empty):
            return kernel.replies.get(timeout=1)
    kernel.kill("a call did not stop when it was interrupted")
    return kernel.replies.get()


def _result(context: Context, kernel: KernelProcess, reply: Reply) -> dict[str, Any]:
    done = reply.done
    if done is None:
        done = {"error": f"The session ended because {kernel.ended_because}. Its variables are gone."}
    streams = []
    for name, printed in (("stdout", reply.stdout), ("stderr", reply.stderr)):
        streams.append(stream := Stream(context.files.resolve() / f"{name}_full.log"))
        if printed.size:
            stream.feed(printed.data())
        stream.close()
    result = shown_streams(context, streams[0], streams[1], has_failed="error" in done)
    result |= {key: str(done[key])[:20_000] for key in ("value", "error") if key in done}
    if figures := list(_save_figures(context, done.get("figures"))):
        result["figures"] = figures
    messages = result["stderr"] + result.get("error", "")
    if messages and (hint := hint_for(kernel.sandbox, result["stdout"], messages, failed="error" in done)):
        result["hint"] = hint
    return result


def _save_figures(context: Context, figures: object) -> Iterable[str]:
    for number, text in enumerate(figures[:_MOST_FIGURES] if isinstance(figures, list) else (), start=1):
        with suppress(TypeError, ValueError):
            (file := context.files / f"figure-{number}.png").write_bytes(base64.b64decode(text))
            yield context.host.access.relative(file)


def _joined(warnings: Iterable[str | None]) -> str | None:
    return " ".join(dict.fromkeys(filter(None, warnings))) or None
