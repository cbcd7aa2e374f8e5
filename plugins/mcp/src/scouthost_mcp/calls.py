"""Running tool calls, each on a thread of its own, with progress and cancellation."""

import asyncio
import os
import sys
import threading
import traceback
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from mcp import types
from mcp.server import ServerRequestContext

from scouthost import Caller, Cancelled, Host, Job, ParameterError, ScouthostError
from scouthost_mcp.progress import Progress
from scouthost_mcp.results import error_result, job_result
from scouthost_mcp.selection import Selection

_MOST_AT_ONCE = 256
_SECONDS_TO_STOP = 15


class Calls:
    """The calls in progress on one server."""

    def __init__(self, host: Host, selection: Selection) -> None:
        self._host = host
        self._selection = selection
        self._threads = ThreadPoolExecutor(_MOST_AT_ONCE, "scouthost-call")
        self._running: set[threading.Event] = set()

    async def call(
        self, request: ServerRequestContext[Any], name: str, arguments: Mapping[str, Any]
    ) -> types.CallToolResult:
        client = request.session.client_params
        progress = Progress(request)
        caller = Caller(
            grant=self._selection.grant,
            client=client.client_info.name if client else "unnamed MCP client",
            observer=progress,
        )
        self._running.add(caller.cancel)
        try:
            loop = asyncio.get_running_loop()
            answer: asyncio.Future[types.CallToolResult] = loop.create_future()
            # Quicker than run_in_executor, whose thread still has work to do after it has woken the loop.
            self._threads.submit(
                lambda: loop.call_soon_threadsafe(_deliver, answer, self._run(caller, name, arguments))
            )
            result = await answer
            await progress.flush()
            return result
        except asyncio.CancelledError:
            caller.cancel.set()
            raise
        finally:
            self._running.discard(caller.cancel)

    def close(self) -> None:
        """Cancel what is running, and wait until its child processes have ended."""
        for cancel in list(self._running):
            cancel.set()
        # A thread that is stuck in compiled code must not keep a server alive that nobody is using.
        give_up = threading.Timer(_SECONDS_TO_STOP, os._exit, [1])
        give_up.start()
        self._threads.shutdown(cancel_futures=True)
        give_up.cancel()

    def _run(self, caller: Caller, name: str, arguments: Mapping[str, Any]) -> types.CallToolResult:
        job: Job | None = None
        faults: list[str] = []
        try:
            inputs = dict(arguments)
            if (return_path := inputs.pop("return_path", None)) not in (None, True, False, "true", "false"):
                raise ParameterError(f"return_path must be true or false, not {str(return_path)[:80]!r}.")
            tool = self._selection.find(name)
            if tool.task.plugin is None:
                faults = [f"not loaded: {fault}" for fault in self._selection.faults()]
            job = self._host.acting_for(caller).job(tool.spec.workflow, name, **tool.fill(inputs))
            job.execute()
            return job_result(job, return_path in (True, "true"), faults)
        except (ScouthostError, OSError) as error:
            return error_result(str(error), job, faults)
        except Cancelled:
            return error_result("The call was cancelled.", None)
        except BaseException as error:
            # The SDK would answer only "internal error".
            traceback.print_exception(error, file=sys.stderr)
            return error_result(f"{type(error).__name__}: {error}. The server's log has the traceback.", None)


def _deliver(answer: asyncio.Future[types.CallToolResult], result: types.CallToolResult) -> None:
    if not answer.cancelled():
        answer.set_result(result)
