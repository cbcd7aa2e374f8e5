"""The MCP server: listing tools, calling them, and announcing when the list changes."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import InitializationOptions, NotificationOptions, Server, ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from scouthost import Host, ScouthostError
from scouthost_mcp.calls import Calls
from scouthost_mcp.schemas import describe
from scouthost_mcp.selection import Selection
from scouthost_mcp.text import sendable

_WATCH_INTERVAL = 1.0
_MOST_OLDER_CLIENTS = 1000


class ToolServer(Server[None]):
    """Call `close` when its transport has ended."""

    def __init__(self, host: Host, selection: Selection) -> None:
        self._selection = selection
        self._calls = Calls(host, selection)
        self._fixed = [describe(tool) for tool in selection.fixed.values()]
        self._announced: list[types.Tool] | None = None
        self._bus = InMemorySubscriptionBus()
        self._older_clients: dict[str | None, ServerSession] = {}
        self._may_have_changed = asyncio.Event()
        super().__init__(
            "scouthost",
            version=version("scouthost"),
            instructions=sendable(selection.instructions()),
            lifespan=self._watching,
            get_tool_input_schema=lambda _: None,  # no input is mirrored in a header
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_subscriptions_listen=ListenHandler(self._bus),
        )
        gc.freeze()  # the SDK's many classes are never garbage, so collections need not visit them
        self.middleware.clear()  # tracing, which costs every call time

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(tools_changed=True))

    def close(self) -> None:
        self._calls.close()

    async def _list_tools(self, request: ServerRequestContext[None], _: Any) -> types.ListToolsResult:
        self._note_client(request)
        live = await asyncio.to_thread(self._live_tools) if self._selection.is_live else []
        self._announced = live if self._announced is None else self._announced
        return types.ListToolsResult(tools=[*self._fixed, *live])

    async def _call_tool(
        self, request: ServerRequestContext[None], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        self._note_client(request)
        try:
            return await self._calls.call(request, params.name, params.arguments or {})
        finally:
            if not ((tool := self._selection.fixed.get(params.name)) and tool.task.read_only):
                self._may_have_changed.set()

    def _live_tools(self) -> list[types.Tool]:
        return [describe(tool) for name, tool in self._selection.tools().items() if name not in self._selection.fixed]

    def _note_client(self, request: ServerRequestContext[None]) -> None:
        """Clients of the older protocol cannot subscribe, so each one's connection is kept to tell it of changes."""
        if request.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            key = request.request.headers.get("mcp-session-id") if request.request else None
            self._older_clients.pop(key, None)
            self._older_clients[key] = request.session
            if len(self._older_clients) > _MOST_OLDER_CLIENTS:
                del self._older_clients[next(iter(self._older_clients))]

    @asynccontextmanager
    async def _watching(self, _: Server[None]) -> AsyncIterator[None]:
        watcher = asyncio.create_task(self._watch()) if self._selection.is_live else None
        try:
            yield
        finally:
            if watcher:
                watcher.cancel()

    async def _watch(self) -> None:
        """Look for changed tools after each call that may have written one, and now and then for a person's edits."""
        while True:
            with suppress(ScouthostError, OSError):
                live = await asyncio.to_thread(self._live_tools)
                before, self._announced = self._announced, live
                if before not in (None, live):
                    await self._announce()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._may_have_changed.wait(), _WATCH_INTERVAL)
            self._may_have_changed.clear()

    async def _announce(self) -> None:
        await self._bus.publish(ToolsListChanged())
        for key, session in list(self._older_clients.items()):
            try:
                await asyncio.wait_for(session.send_tool_list_changed(), _WATCH_INTERVAL)
            except Exception:  # it has gone; its next request would bring it back
                self._older_clients.pop(key, None)
