"""Serving over stdin and stdout."""

import signal
import sys
from contextlib import redirect_stdout
from typing import Any

import uvloop
from mcp.server.stdio import stdio_server

from scouthost_mcp.server import ToolServer
from scouthost_mcp.wire import Wire


def serve_stdio(server: ToolServer) -> None:
    async def serve() -> None:
        wire: Any = await Wire.claim()
        async with stdio_server(wire, wire) as (incoming, outgoing):
            with redirect_stdout(sys.stderr):
                await server.run(incoming, outgoing, server.create_initialization_options())

    # An event loop logs any other exception from a signal's handler, and goes on.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        uvloop.run(serve())
    finally:
        server.close()
