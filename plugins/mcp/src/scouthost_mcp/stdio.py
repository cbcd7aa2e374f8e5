"""Serving over stdin and stdout."""

import asyncio
import os
import signal
import stat
import sys
from collections.abc import AsyncIterator
from contextlib import redirect_stdout
from typing import Any

import uvloop
from mcp.server.stdio import stdio_server

from scouthost import Host
from scouthost_mcp.selection import Selection
from scouthost_mcp.server import ToolServer


def serve_stdio(host: Host, selection: Selection) -> None:
    server = ToolServer(host, selection)

    async def serve() -> None:
        wire: Any = await _Wire.claim() if _is_pipe(0) and _is_pipe(1) else None
        async with stdio_server(wire, wire) as (incoming, outgoing):
            with redirect_stdout(sys.stderr):
                await server.run(incoming, outgoing, server.create_initialization_options())

    # An event loop logs any other exception from a signal's handler, and goes on.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        uvloop.run(serve())
    finally:
        server.close()


def _is_pipe(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


class _Wire:
    """The client's pipes, on the event loop. The SDK's own streams cross to a thread three times for each call."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    @classmethod
    async def claim(cls) -> "_Wire":
        """Take the pipes, so that whatever else reads stdin or prints cannot touch the protocol."""
        incoming, outgoing = os.fdopen(os.dup(0), "rb", 0), os.fdopen(os.dup(1), "wb", 0)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(limit=sys.maxsize)
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), incoming)
        transport, protocol = await loop.connect_write_pipe(asyncio.streams.FlowControlMixin, outgoing)
        return cls(reader, asyncio.StreamWriter(transport, protocol, None, loop))

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._reader:
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        await self._writer.drain()
