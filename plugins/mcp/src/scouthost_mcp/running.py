"""One call of a task: its inputs as models send them, its job, and its reply."""

import asyncio
import sys
import traceback
from collections.abc import Mapping
from typing import Any

from scouthost import Caller, Cancelled, Host, Job, ParameterError, ScouthostError, TaskInfo
from scouthost_mcp.progress import Relay
from scouthost_mcp.replies import Reply
from scouthost_mcp.results import Results
from scouthost_mcp.selection import Selection, UnknownTool
from scouthost_pictures import is_picture

_PICTURE_KEYS = {"ComputerUse#playwright": "screenshots", "ComputerUse#python_repl": "figures"}


class Call:
    """A call of a task, which may go on after the request that made it has been answered.

    Attributes:
        job: Its job, from when its inputs have been checked until it ends.
        outcome: Once it has ended, its reply, or the `UnknownTool` that stands in for one.
    """

    def __init__(self, name: str, arguments: Mapping[str, Any], client: str, selection: Selection) -> None:
        self.name = name
        self.arguments = arguments
        self.relay = Relay()
        self.caller = Caller(grant=selection.grant, client=client, observer=self.relay)
        self.job: Job | None = None
        self.outcome: Reply | UnknownTool | None = None
        self._selection = selection
        self._waiters: set[asyncio.Future[None]] = set()

    async def wait(self, seconds: float) -> None:
        """Return when it ends, or after that long. `asyncio.wait` would take one more turn of the event loop."""
        loop = asyncio.get_running_loop()
        self._waiters.add(waiter := loop.create_future())
        timer = loop.call_later(seconds, _wake, waiter)
        try:
            await waiter
        finally:
            timer.cancel()
            self._waiters.remove(waiter)

    def end(self, outcome: Reply | UnknownTool) -> None:
        """On the event loop: take what `run` returned, and wake those who wait."""
        self.outcome, self.job = outcome, None  # the job may hold a large result
        for waiter in self._waiters:
            _wake(waiter)

    def run(self, host: Host, results: Results) -> Reply | UnknownTool:
        """Run the task on this thread. Whatever goes wrong is returned, not raised."""
        faults: list[str] = []
        try:
            self.caller.check_cancelled()  # it may have waited for a thread
            tool = self._selection.find(self.name)
            given = _without_blanks(tool.task, self.arguments)
            return_path = _wants_path(given.pop("return_path", None))
            if tool.task.plugin is None:
                faults = [f"not loaded: {fault}" for fault in self._selection.faults()]
            inputs = tool.fill(given)
            job = self.job = host.acting_for(self.caller).job(tool.spec.workflow, self.name, **inputs)
            try:
                job.execute()
            except ParameterError as error:
                # The task `read` gives only text. Its own refusal shows that the grant and every guard let it run.
                is_refused_by_read = str(tool.task) == "ComputerUse#read" and str(error) == job.failure
                if is_refused_by_read and is_picture(path := host.access.check_read(inputs["path"])):
                    return results.of_picture(path)
                raise
            return results.of_job(job, faults, return_path=return_path, pictures_key=_PICTURE_KEYS.get(str(tool.task)))
        except UnknownTool as error:
            return error
        except (ScouthostError, OSError) as error:
            return results.of_error(str(error), self.job, faults)
        except Cancelled:
            return results.of_error("The call was cancelled.")
        except BaseException as error:
            # The SDK would answer only "internal error".
            traceback.print_exception(error, file=sys.stderr)
            return results.of_error(f"{type(error).__name__}: {error}. The server's log has the traceback.")


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)


def _without_blanks(task: TaskInfo, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Drop each empty string that cannot be a value of its input. Models send one for an input that they leave out."""
    kept = dict(arguments)
    for name, value in arguments.items():
        if value == "" and (declared := task.inputs.get(name)) and not declared.required:
            can_be_empty = declared.type.label in ("string", "json") or "" in declared.type.schema().get("enum", ())
            if not can_be_empty:
                del kept[name]
    return kept


def _wants_path(return_path: object) -> bool:
    if return_path not in (None, "", True, False, "true", "false"):
        raise ParameterError(f"return_path must be true or false, not {str(return_path)[:80]!r}.")
    return return_path in (True, "true")
