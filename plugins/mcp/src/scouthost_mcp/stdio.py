"""Serving over stdin and stdout."""

import asyncio
import sys
from contextlib import redirect_stdout

from mcp.server.stdio import stdio_server

from scouthost import Host
from scouthost_mcp.selection import Selection
from scouthost_mcp.server import ToolServer


def serve_stdio(host: Host, selection: Selection) -> None:
    server = ToolServer(host, selection)

    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            with redirect_stdout(sys.stderr):
                await server.run(incoming, outgoing, server.create_initialization_options())

    try:
        asyncio.run(serve())
    finally:
        server.close()
