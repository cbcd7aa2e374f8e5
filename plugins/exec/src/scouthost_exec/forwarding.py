"""Passing connections from a socket on the machine to a port of the project's localhost.

`scouthost port` runs this file as a program, inside that localhost. It uses only the standard library.
"""

import asyncio
import socket
import sys
from contextlib import suppress

_NOBODY_THERE = b"HTTP/1.1 502 Bad Gateway\r\nConnection: close\r\n\r\nNo command listens on port %d yet.\n"


async def _copy(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
    try:
        while chunk := await source.read(1 << 16):
            target.write(chunk)
            await target.drain()
        target.write_eof()
    except OSError:
        target.close()


async def _serve(descriptor: int, port: int) -> None:
    async def forward(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        for address in ("127.0.0.1", "::1"):
            with suppress(OSError):
                inner_reader, inner_writer = await asyncio.open_connection(address, port)
                await asyncio.gather(_copy(reader, inner_writer), _copy(inner_reader, writer))
                inner_writer.close()
                break
        else:
            # Closing a socket with an unread request would reset it, and lose the answer.
            with suppress(OSError):
                await asyncio.wait_for(reader.read(1 << 16), 1)
            writer.write(_NOBODY_THERE % port)
        writer.close()

    await asyncio.start_server(forward, sock=socket.socket(fileno=descriptor))
    # Its input ends when `scouthost port` does, in whatever way.
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(_serve(int(sys.argv[1]), int(sys.argv[2])))
