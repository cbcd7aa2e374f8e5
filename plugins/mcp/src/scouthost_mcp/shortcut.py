"""Over stdio, tool calls go straight to the server. The SDK's dispatcher would add a quarter to a short call's time.

The SDK still opens the connection, and answers every other message, and any call that is at all unusual.
"""

import asyncio
import json
import traceback
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from mcp import MCPError, types

from scouthost_mcp.progress import Progress
from scouthost_mcp.server import ToolServer, envelope_of

_USUAL_PARAMETERS = {"name", "arguments", "_meta"}


class Shortcut:
    """Takes calls from the client whose earlier request the SDK has accepted."""

    def __init__(self, server: ToolServer, write_line: Callable[[str], Awaitable[None]]) -> None:
        self._server = server
        self._write_line = write_line
        self._answering: dict[str, asyncio.Task[None]] = {}

    def takes(self, message: types.JSONRPCMessage) -> bool:
        """Begin to act on a message, or return False if it is for the SDK."""
        if isinstance(message, types.JSONRPCNotification) and message.method == "notifications/cancelled":
            answering = self._answering.pop(str((message.params or {}).get("requestId")), None)
            return answering is not None and answering.cancel()
        if isinstance(message, types.JSONRPCRequest) and message.method == "tools/call" and self._is_usual(message):
            self._answering[str(message.id)] = asyncio.create_task(self._answer(message.id, message.params or {}))
            return True
        return False

    def _is_usual(self, request: types.JSONRPCRequest) -> bool:
        parameters, peer = request.params or {}, self._server.last_peer
        meta = parameters.get("_meta", {})
        return (
            peer is not None
            and str(request.id) not in self._answering
            and parameters.keys() <= _USUAL_PARAMETERS
            and isinstance(parameters.get("name"), str)
            and isinstance(parameters.get("arguments", {}), dict)
            and isinstance(meta, dict)
            and type(meta.get("progressToken", 0)) in (int, str)
            and envelope_of(parameters) == peer.envelope
        )

    async def _answer(self, id: int | str, parameters: dict[str, Any]) -> None:
        answer: dict[str, Any]
        try:
            answer = {"result": await self._result_of(parameters)}
        except MCPError as error:
            answer = {"error": {"code": error.error.code, "message": error.error.message}}
        except Exception:
            traceback.print_exc()
            answer = {"error": {"code": types.INTERNAL_ERROR, "message": "The server failed. Its log has the cause."}}
        self._answering.pop(str(id), None)
        await self._send(id=id, **answer)

    async def _result_of(self, parameters: dict[str, Any]) -> dict[str, Any]:
        peer = self._server.last_peer
        assert peer is not None
        token = parameters.get("_meta", {}).get("progressToken")
        progress = None if token is None else Progress(partial(self._send_progress, token))
        result = await self._server.call(parameters["name"], parameters.get("arguments", {}), peer.client, progress)
        if peer.is_modern:
            result["_meta"] = {types.SERVER_INFO_META_KEY: self._server.server_info_stamp}
        else:
            del result["resultType"]
        return result

    async def _send_progress(self, token: int | str, done: float, total: float | None, message: str | None) -> None:
        facts = {"progressToken": token, "progress": done, "total": total, "message": message}
        given = {name: value for name, value in facts.items() if value is not None}
        await self._send(method="notifications/progress", params=given)

    async def _send(self, **message: Any) -> None:
        await self._write_line(json.dumps({"jsonrpc": "2.0", **message}, allow_nan=False))
