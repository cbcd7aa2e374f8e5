"""Serves tasks to MCP clients."""
