"""The MCP server: listing tools, calling them, and announcing when the list changes."""

import asyncio
import gc
import math
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any, NamedTuple

from mcp import MCPError, types
from mcp.server import InitializationOptions, NotificationOptions, Server, ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from scouthost import Host, ScouthostError
from scouthost_mcp.answering import Answerer
from scouthost_mcp.calls import Asker
from scouthost_mcp.listing import Listing
from scouthost_mcp.progress import Progress
from scouthost_mcp.replies import hides_pictures_behind_structure
from scouthost_mcp.selection import Selection, UnknownTool
from scouthost_mcp.text import sendable

_WATCH_INTERVAL = 1.0
_MOST_OLDER_CLIENTS = 1000


class Peer(NamedTuple):
    """The sender of a request that the SDK has accepted: its name, its era of the protocol, and what it declared."""

    client: str
    is_modern: bool
    envelope: Mapping[str, Any]


def envelope_of(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return what a request declares in the protocol's own keys, such as its version and its client."""
    meta = parameters.get("_meta") or {}
    return {key: value for key, value in meta.items() if key.startswith("io.modelcontextprotocol/")}


class ToolServer(Server[None]):
    """Call `close` when its transport has ended.

    Args:
        host: The project.
        selection: The tasks to serve.
        is_lean: List only a few tools, and let a model search for the rest.
        wait: Seconds after which a call returns its job and goes on; 0 for no limit.
    """

    def __init__(self, host: Host, selection: Selection, *, is_lean: bool, wait: float) -> None:
        self.last_peer: Peer | None = None
        self._selection = selection
        self._wait = wait or math.inf
        self._listing = Listing(host, selection, is_lean=is_lean, calls_go_on=wait > 0)
        self._answerer = Answerer(host, selection, self._listing)
        self._announced: list[dict[str, Any]] | None = None
        self._bus = InMemorySubscriptionBus()
        self._older_clients: dict[str | None, ServerSession] = {}
        self._may_have_changed = asyncio.Event()
        super().__init__(
            "scouthost",
            version=version("scouthost"),
            instructions=self._listing.instructions.text,
            lifespan=self._watching,
            get_tool_input_schema=lambda _: None,  # no input is mirrored in a header
            on_list_tools=self._list_tools,
            on_subscriptions_listen=ListenHandler(self._bus),
        )
        self.add_request_handler("tools/call", types.CallToolRequestParams, self._call_tool)
        gc.freeze()  # the SDK's many classes are never garbage, so collections need not visit them
        self.middleware.clear()  # tracing, which costs every call time

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(tools_changed=True))

    async def call(
        self, name: str, arguments: Mapping[str, Any], client: str, progress: Progress | None
    ) -> dict[str, Any]:
        """Return the result of `tools/call`, or raise the protocol's error."""
        asker = Asker(client, progress, asyncio.get_running_loop().time() + self._wait)
        try:
            reply = await self._answerer.answer(name, arguments, asker)
        except UnknownTool as error:
            raise MCPError(types.INVALID_PARAMS, sendable(str(error))) from None
        finally:
            if not ((tool := self._selection.fixed.get(name)) and tool.task.read_only):
                self._may_have_changed.set()
        if progress:
            await progress.flush()
        return reply.as_result(client)

    def close(self) -> None:
        self._answerer.close()

    async def _list_tools(self, request: ServerRequestContext[None], _: Any) -> types.ListToolsResult:
        self._note_client(request)
        listed = await self._listed_now()
        self._announced = listed if self._announced is None else self._announced
        tools = [types.Tool.model_validate(tool) for tool in listed]
        if hides_pictures_behind_structure(_client_of(request)):
            for tool in tools:  # such a client gets pictures without the structured content that this would promise
                tool.output_schema = None
        return types.ListToolsResult(tools=tools)

    async def _call_tool(
        self, request: ServerRequestContext[None], params: types.CallToolRequestParams
    ) -> dict[str, Any]:
        self._note_client(request)
        wants_progress = (request.meta or {}).get("progress_token") is not None
        progress = Progress(request.session.report_progress) if wants_progress else None
        return await self.call(params.name, params.arguments or {}, _client_of(request), progress)

    async def _listed_now(self) -> list[dict[str, Any]]:
        return await asyncio.to_thread(self._listing.listed, await self._answerer.refresh())

    def _note_client(self, request: ServerRequestContext[None]) -> None:
        is_modern = request.protocol_version in MODERN_PROTOCOL_VERSIONS
        self.last_peer = Peer(_client_of(request), is_modern, envelope_of(request.params or {}))
        # Clients of the older protocol cannot subscribe, so each one's connection is kept to tell it of changes.
        if not is_modern:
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
                listed = await self._listed_now()
                before, self._announced = self._announced, listed
                if before not in (None, listed):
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


def _client_of(request: ServerRequestContext[None]) -> str:
    client = request.session.client_params
    return client.client_info.name if client else "unnamed MCP client"
