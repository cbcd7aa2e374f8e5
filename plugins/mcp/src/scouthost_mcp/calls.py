"""The calls of one server: each runs on a thread, and one that takes too long goes on under the name of its job."""

import asyncio
import os
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

from scouthost import AccessDenied, Host, JobRecord, ParameterError, ScouthostError, name_some
from scouthost_mcp.progress import LONGEST_SILENCE, Progress
from scouthost_mcp.replies import Reply
from scouthost_mcp.results import Results
from scouthost_mcp.running import Call
from scouthost_mcp.selection import Selection, UnknownTool

_MOST_AT_ONCE = 256
_MOST_KEPT = 256
_SECONDS_TO_STOP = 15
_SECONDS_TO_NAME = 2
_POLL_INTERVAL = 0.2


class Asker(NamedTuple):
    """The request that waits for an answer.

    Attributes:
        client: The name of the program that sent it.
        progress: Its notifications, if it asked for any.
        deadline: When it must be answered, by the event loop's clock.
    """

    client: str
    progress: Progress | None
    deadline: float


class StillRunning(NamedTuple):
    """Stands in for the reply of a job that has not ended."""

    job: str


class Calls:
    """Starts calls, and waits for them or cancels them. It is used from the event loop, but for `close`."""

    def __init__(self, host: Host, selection: Selection) -> None:
        read = selection.fixed.get("read")
        can_read = read is not None and read.spec.offers("path") and read.spec.offers("offset")
        self.results = Results(host.access, can_read)
        self._host = host
        self._selection = selection
        self._threads = ThreadPoolExecutor(_MOST_AT_ONCE, "scouthost-call")
        self._running: set[Call] = set()
        self._by_job: dict[str, Call] = {}

    async def start(self, name: str, arguments: Mapping[str, Any], asker: Asker) -> Reply | StillRunning:
        """Call a task. Cancelling this cancels the call.

        Raises:
            UnknownTool: No task of that name is served.
        """
        call = Call(name, arguments, asker.client, self._selection)
        if asker.progress:  # before the job can say anything
            call.relay.listeners.append(asker.progress)
        self._running.add(call)
        loop = asyncio.get_running_loop()
        # Quicker than run_in_executor, whose thread still has work to do after it has woken the loop.
        self._threads.submit(lambda: loop.call_soon_threadsafe(self._end, call, call.run(self._host, self.results)))
        try:
            await _wait_for(call, asker)
            if call.outcome is None:
                return StillRunning(await self._keep(call))
        except asyncio.CancelledError:
            call.caller.cancel.set()
            raise
        return _reply_of(call.outcome)

    async def wait(self, job: str, asker: Asker) -> Reply | StillRunning:
        """Wait for a job. Cancelling this ends only the waiting."""
        if (call := self._by_job.get(job)) is None:
            return await self._wait_for_record(job, asker)
        if asker.progress:
            call.relay.listeners.append(asker.progress)
        await _wait_for(call, asker)
        return StillRunning(job) if call.outcome is None else _reply_of(call.outcome)

    async def cancel(self, job: str, asker: Asker) -> str:
        """Cancel a call that went on, wait for it to stop, and return a sentence on how that went."""
        if (call := self._by_job.get(job)) is None:
            raise ParameterError(f"{job[:200]} is no call of this server that went on. {self._name_running()}")
        if call.outcome is not None:
            return f"{job} had already ended."
        call.caller.cancel.set()
        limit = asyncio.get_running_loop().time() + _SECONDS_TO_STOP
        await _wait_for(call, Asker(asker.client, None, limit))
        if call.outcome is None:
            return f"{job} was asked to stop, but is still running."
        return f"Cancelled {job}." if _reply_of(call.outcome).error else f"{job} ended before it could be cancelled."

    def close(self) -> None:
        """Cancel what is running, and wait until its child processes have ended."""
        for call in list(self._running):
            call.caller.cancel.set()
        # A thread that is stuck in compiled code must not keep a server alive that nobody is using.
        give_up = threading.Timer(_SECONDS_TO_STOP, os._exit, [1])
        give_up.start()
        self._threads.shutdown(cancel_futures=True)
        give_up.cancel()

    def _end(self, call: Call, outcome: Reply | UnknownTool) -> None:
        self._running.discard(call)
        call.end(outcome)

    async def _keep(self, call: Call) -> str:
        """Remember a call that goes on, and return its name: the id of its job, or a made-up one if it has none yet."""
        id = None
        # Only the inputs tell which running record is this call's.
        twins = [other for other in self._running if (other.name, other.arguments) == (call.name, call.arguments)]
        if len(twins) == 1:
            with suppress(TimeoutError, ScouthostError, OSError):
                id = await asyncio.wait_for(asyncio.to_thread(_running_id, call), _SECONDS_TO_NAME)
        if id is None or self._by_job.get(id) in self._running:
            id = f"{call.name[:48]}-{os.urandom(4).hex()}"
        self._by_job.pop(id, None)
        self._by_job[id] = call
        ended = [job for job, kept in self._by_job.items() if kept.outcome is not None]
        for job in ended[:-_MOST_KEPT]:
            del self._by_job[job]
        return id

    async def _wait_for_record(self, job: str, asker: Asker) -> Reply | StillRunning:
        loop = asyncio.get_running_loop()
        while (record := await asyncio.to_thread(self._granted_record, job)).status == "running":
            if loop.time() >= asker.deadline:
                return StillRunning(job)
            await asyncio.sleep(_POLL_INTERVAL)
            if asker.progress:
                asker.progress.break_silence()
        return await asyncio.to_thread(self.results.of_record, record)

    def _granted_record(self, job: str) -> JobRecord:
        """Return a job's record, if the client could have made that job with any inputs."""
        id = self._host.jobs.id_meant_by(job)
        if id is None or (record := self._host.jobs.follow(id)) is None:
            raise ParameterError(f"There is no job {job[:200]}. {self._name_running()}")
        workflow, task = record.details.workflow, record.details.task
        specs = self._selection.grant.specs
        is_open = (spec.covers(workflow, task) and spec.inputs is None and not spec.fixed for spec in specs or ())
        if specs is not None and not any(is_open):
            raise AccessDenied(f"{record.id} is a job of {task}, which this server does not grant with all its inputs.")
        return record

    def _name_running(self) -> str:
        running = [job for job, call in self._by_job.copy().items() if call.outcome is None]
        return f"These are running: {name_some(running, 10)}." if running else "None of its calls is running."


async def _wait_for(call: Call, asker: Asker) -> None:
    """Return when a call has ended or the asker's time is up. The asker then hears no more of its progress."""
    loop = asyncio.get_running_loop()
    try:
        while call.outcome is None and (left := asker.deadline - loop.time()) > 0:
            await call.wait(min(left, LONGEST_SILENCE))
            if asker.progress and call.outcome is None:
                asker.progress.break_silence()
    finally:
        if asker.progress:
            call.relay.listeners.remove(asker.progress)


def _reply_of(outcome: Reply | UnknownTool) -> Reply:
    if isinstance(outcome, UnknownTool):
        raise outcome
    return outcome


def _running_id(call: Call) -> str | None:
    """Return the id of the call's running job. It has none while dependencies run, or if it only reads."""
    record = job.record if (job := call.job) else None
    if record and record.status == "running" and record.details.pid == os.getpid():
        return record.id
    return None
