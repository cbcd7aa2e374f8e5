"""Declares `scouthost mcp`. The SDK loads only when it runs."""

from scouthost import Command, hookimpl


@hookimpl
def scouthost_commands() -> list[Command]:
    return [Command("mcp", "scouthost_mcp.command:mcp", "Serve tasks as tools to an MCP client.")]
