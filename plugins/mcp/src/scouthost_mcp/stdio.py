"""Serving over stdin and stdout."""

import signal
import sys
from contextlib import redirect_stdout

import uvloop

from scouthost_mcp.server import ToolServer
from scouthost_mcp.shortcut import Shortcut
from scouthost_mcp.wire import Wire


def serve_stdio(server: ToolServer) -> None:
    async def serve() -> None:
        wire = await Wire.claim()
        wire.intercept = Shortcut(server, wire.write_line).takes
        with redirect_stdout(sys.stderr):
            await server.run(wire, wire, server.create_initialization_options())

    # An event loop logs any other exception from a signal's handler, and goes on.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        uvloop.run(serve())
    finally:
        server.close()
