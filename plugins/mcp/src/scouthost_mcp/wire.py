"""The client's end of stdin and stdout, as the streams of messages that the SDK's server reads and writes."""

import asyncio
import json
import os
import stat
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, BinaryIO, Self

import anyio
from mcp import types
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from scouthost_mcp.nesting import MESSAGE_DEPTH, is_too_deep


class Wire:
    """Both streams in one.

    It stands in for the SDK's transport, which alters bytes that are not UTF-8, and passes each message through a
    thread and a queue.

    Attributes:
        intercept: Is offered each message, and returns whether it has taken it from the SDK.
    """

    def __init__(self, read_line: Callable[[], Awaitable[bytes]], output: asyncio.StreamWriter | BinaryIO) -> None:
        self.intercept: Callable[[types.JSONRPCMessage], bool] = lambda _: False
        self._read_line = read_line
        self._output = output

    @classmethod
    async def claim(cls) -> "Wire":
        """Take both descriptors, so that whatever else reads stdin or prints cannot touch the protocol."""
        incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        # An event loop cannot wait on a plain file.
        lines = await _pipe_reader(incoming) if _is_pipe(incoming) else anyio.wrap_file(incoming)
        return cls(lines.readline, await _pipe_writer(outgoing) if _is_pipe(outgoing) else outgoing)

    async def receive(self) -> SessionMessage:
        """Return the next message that can be read. Those that cannot are answered here."""
        while line := await self._read_line():
            if line.isspace():
                continue
            try:
                message = _parse(line)
            except _Unreadable as fault:
                await self.write_line(_refusal(line, fault))
                continue
            if not self.intercept(message):
                return SessionMessage(message)
        raise anyio.EndOfStream

    async def send(self, item: SessionMessage, /) -> None:
        await self.write_line(item.message.model_dump_json(by_alias=True, exclude_unset=True))

    async def write_line(self, line: str) -> None:
        # A client that has gone closes stdin too, which ends the server. uvloop raises RuntimeError for its pipe.
        with suppress(ConnectionError, RuntimeError):
            self._output.write(f"{line}\n".encode())
            if isinstance(self._output, asyncio.StreamWriter):
                await self._output.drain()
            else:
                self._output.flush()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage:
        try:
            return await self.receive()
        except anyio.EndOfStream:
            raise StopAsyncIteration from None

    async def aclose(self) -> None:
        """Leave the descriptors open, since they end with the process."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


class _Unreadable(Exception):
    def __init__(self, code: int, reason: str) -> None:
        self.code = code
        self.reason = reason


def _parse(line: bytes) -> types.JSONRPCMessage:
    try:
        text = line.decode()
    except UnicodeDecodeError as error:
        reason = f"byte {error.start + 1} of the message is not UTF-8. Send it as UTF-8."
        raise _Unreadable(types.PARSE_ERROR, reason) from None
    if is_too_deep(text, MESSAGE_DEPTH):
        raise _Unreadable(types.PARSE_ERROR, f"the message is nested over {MESSAGE_DEPTH} deep. Send flatter inputs.")
    try:
        message = types.jsonrpc_message_adapter.validate_json(text, by_name=False)
    except ValidationError as error:
        if error.errors()[0]["type"] == "json_invalid":
            raise _Unreadable(types.PARSE_ERROR, "the message is not valid JSON. Send one object a line.") from None
        raise _Unreadable(types.INVALID_REQUEST, "the message is not JSON-RPC 2.0. Check its keys.") from None
    # A request with an id of the wrong type would pass for a notification, and its sender would wait for ever.
    is_odd = isinstance(message, types.JSONRPCNotification) and not message.method.startswith("notifications/")
    if is_odd and "id" in json.loads(text):
        raise _Unreadable(types.INVALID_REQUEST, "the request's id is not valid. Give a string or an integer.")
    return message


def _refusal(line: bytes, fault: _Unreadable) -> str:
    """Return the answer to an unreadable message. It has the request's id if that can be read, so the call ends."""
    id: Any
    try:
        id = json.loads(line.decode(errors="replace"))["id"]
    except (ValueError, RecursionError, LookupError, TypeError):
        id = None
    error = {"code": fault.code, "message": f"Nothing was done: {fault.reason}"}
    return json.dumps({"jsonrpc": "2.0", "id": id if type(id) in (int, str) else None, "error": error})


def _is_pipe(file: BinaryIO) -> bool:
    mode = os.fstat(file.fileno()).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


async def _pipe_reader(pipe: BinaryIO) -> asyncio.StreamReader:
    reader = asyncio.StreamReader(limit=sys.maxsize)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe)
    return reader


async def _pipe_writer(pipe: BinaryIO) -> asyncio.StreamWriter:
    loop = asyncio.get_running_loop()
    transport, protocol = await loop.connect_write_pipe(asyncio.streams.FlowControlMixin, pipe)
    return asyncio.StreamWriter(transport, protocol, None, loop)
