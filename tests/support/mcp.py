"""The official MCP client, talking to a real `scouthost mcp` process, for tests that are not async."""

import functools
import os
import sys
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters, stdio_client

from support.cli import SCOUTHOST


class Session:
    """`portal.start_task_soon(client.call_tool, ...)` starts a call without waiting for it."""

    def __init__(self, portal, client):
        self.portal = portal
        self.client = client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def raw(self, tool, /, **inputs):
        """The SDK's `CallToolResult`."""
        return self.portal.call(functools.partial(self.client.call_tool, tool, inputs))

    def reply(self, tool, /, **inputs):
        """The structured content of a call that must succeed: `result`, `job`, `replayed` and `warnings`."""
        answer = self.raw(tool, **inputs)
        assert not answer.is_error, answer.content[0].text
        return answer.structured_content

    def call(self, tool, /, **inputs):
        """The task's result."""
        return self.reply(tool, **inputs)["result"]

    def error(self, tool, /, **inputs):
        """The text of a call that must fail."""
        answer = self.raw(tool, **inputs)
        assert answer.is_error, answer.content[0].text
        return "\n".join(block.text for block in answer.content)

    def unknown(self, tool):
        """The message of the protocol's error for a tool that is not served."""
        with pytest.raises(MCPError) as raised:
            self.raw(tool)
        assert raised.value.error.code == -32602
        return raised.value.error.message


@contextmanager
def connect(transport, **options):
    with start_blocking_portal() as portal:
        connection = portal.wrap_async_context_manager(Client(transport, **options))
        client = connection.__enter__()
        try:
            yield Session(portal, client)
        finally:
            # Told of a failed assertion, the client would bury it in exception groups.
            connection.__exit__(None, None, None)


def serve(root, *arguments, **options):
    """Start `scouthost -C root mcp <arguments>` over stdio, and connect to it."""
    command = StdioServerParameters(command=SCOUTHOST, args=["-C", str(root), "mcp", *arguments], env=dict(os.environ))
    return connect(stdio_client(command, errlog=sys.__stderr__), **options)
