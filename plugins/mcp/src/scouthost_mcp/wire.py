"""The client's end of stdin and stdout, as the streams of lines that the SDK reads and writes."""

import asyncio
import json
import os
import stat
import sys
from collections.abc import AsyncIterable, AsyncIterator
from typing import BinaryIO

import anyio
from mcp import types

from scouthost_mcp.nesting import MESSAGE_DEPTH, is_too_deep


class Wire:
    """In place of the SDK's own streams, which alter bytes that are not UTF-8, and use a thread even for a pipe."""

    def __init__(self, lines: AsyncIterable[bytes], output: "_PipeOutput | anyio.AsyncFile[bytes]") -> None:
        self._lines = lines
        self._output = output

    @classmethod
    async def claim(cls) -> "Wire":
        """Take both descriptors, so that whatever else reads stdin or prints cannot touch the protocol."""
        incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        # An event loop cannot wait on a plain file.
        lines = await _pipe_lines(incoming) if _is_pipe(incoming) else anyio.wrap_file(incoming)
        output = await _PipeOutput.open(outgoing) if _is_pipe(outgoing) else anyio.wrap_file(outgoing)
        return cls(lines, output)

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._lines:
            try:
                text = line.decode()
            except UnicodeDecodeError as error:
                await self._refuse(line, f"byte {error.start + 1} of the message is not UTF-8. Send it as UTF-8.")
                continue
            if is_too_deep(text, MESSAGE_DEPTH):  # the SDK would answer only "Parse error"
                await self._refuse(line, f"the message is nested over {MESSAGE_DEPTH} deep. Send flatter inputs.")
            else:
                yield text

    async def write(self, text: str) -> None:
        await self._output.write(text.encode())

    async def flush(self) -> None:
        await self._output.flush()

    async def _refuse(self, line: bytes, reason: str) -> None:
        await self.write(_refusal(line, reason) + "\n")
        await self.flush()


def _refusal(line: bytes, reason: str) -> str:
    """The answer to an unreadable message. It has the request's id if that can be read, so the call ends."""
    try:
        id = json.loads(line.decode(errors="replace"))["id"]
    except (ValueError, RecursionError, LookupError, TypeError):
        id = None
    error = {"code": types.PARSE_ERROR, "message": f"Nothing was done: {reason}"}
    return json.dumps({"jsonrpc": "2.0", "id": id if type(id) in (int, str) else None, "error": error})


def _is_pipe(file: BinaryIO) -> bool:
    mode = os.fstat(file.fileno()).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


async def _pipe_lines(pipe: BinaryIO) -> AsyncIterable[bytes]:
    reader = asyncio.StreamReader(limit=sys.maxsize)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe)
    return reader


class _PipeOutput:
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer

    @classmethod
    async def open(cls, pipe: BinaryIO) -> "_PipeOutput":
        loop = asyncio.get_running_loop()
        transport, protocol = await loop.connect_write_pipe(asyncio.streams.FlowControlMixin, pipe)
        return cls(asyncio.StreamWriter(transport, protocol, None, loop))

    async def write(self, data: bytes) -> None:
        self._writer.write(data)

    async def flush(self) -> None:
        await self._writer.drain()
