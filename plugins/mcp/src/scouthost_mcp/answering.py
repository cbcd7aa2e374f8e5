"""Answering `tools/call`, for tasks and for the server's own tools."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from scouthost import Host, ParameterError, ScouthostError, Tool
from scouthost_mcp.calls import Asker, Calls, StillRunning
from scouthost_mcp.finding import find_tools
from scouthost_mcp.listing import Listing
from scouthost_mcp.own_tools import CANCEL, FIND, WAIT, OwnTool
from scouthost_mcp.replies import Reply
from scouthost_mcp.selection import Selection


class Answerer:
    """Routes each call by its name.

    Attributes:
        tools: The tasks that were served when last asked.
    """

    def __init__(self, host: Host, selection: Selection, listing: Listing) -> None:
        self.tools: Mapping[str, Tool] = selection.fixed
        self._selection = selection
        self._listing = listing
        self._calls = Calls(host, selection)

    async def refresh(self) -> Mapping[str, Tool]:
        """Return the tasks that are served now. This loads the project's code if it is served and has changed."""
        if self._selection.is_live:
            self.tools = await asyncio.to_thread(self._selection.tools)
        return self.tools

    async def answer(self, name: str, arguments: Mapping[str, Any], asker: Asker) -> Reply:
        """Return the reply to a call, or raise `UnknownTool`."""
        if own := await self._own_tool_called(name):
            try:
                answer = await self._run_own(own, arguments, asker)
            except (ScouthostError, OSError) as error:
                return self._calls.results.of_error(str(error))
        else:
            answer = await self._calls.start(name, arguments, asker)
        return self._notice_of(answer.job) if isinstance(answer, StillRunning) else answer

    def close(self) -> None:
        self._calls.close()

    async def _own_tool_called(self, name: str) -> OwnTool | None:
        for own in self._listing.own_tools:
            if own.may_be_called(name) and own.name_beside(await self.refresh()) == name:
                return own
        return None

    async def _run_own(self, own: OwnTool, arguments: Mapping[str, Any], asker: Asker) -> Reply | StillRunning:
        subject = own.first_input(arguments)
        if own is FIND:
            return await asyncio.to_thread(find_tools, subject, self.tools, self._listing)
        if own is WAIT:
            return await self._calls.wait(subject, asker)
        if own is CANCEL:
            sentence = await self._calls.cancel(subject, asker)
            return Reply(sentence, {"result": sentence})
        return await self.answer(subject, _as_object(arguments.get("arguments")), asker)

    def _notice_of(self, job: str) -> Reply:
        wait, cancel = WAIT.name_beside(self.tools), CANCEL.name_beside(self.tools)
        advice = f"The job is still running. Call {wait} with job={job} for its result, or {cancel} to stop it."
        return Reply(advice, {"status": "running", "next": advice}, job)


def _as_object(arguments: Any) -> Mapping[str, Any]:
    """Return a tool's inputs, which some models send as JSON text."""
    if arguments in (None, ""):
        return {}
    try:
        parsed = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        raise ParameterError('arguments must be a JSON object of the tool\'s inputs, such as {"path": "a.txt"}.')
    return parsed
