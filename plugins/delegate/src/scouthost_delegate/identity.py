"""Who is calling. No input says so: a child's process is told when it starts, and its workers inherit that."""

import os

from scouthost_delegate.store import Store

ROOT = "root"
"""Every caller that is not a child: the CLI, Python, MCP clients, and agents that were asked directly."""

VARIABLE = "SCOUTHOST_DELEGATE_AGENT"


def caller_id(store: Store) -> str:
    id = os.environ.get(VARIABLE)
    # What a child runs may open another project, in which it is nobody's child.
    return id if id and store.path(f"agents/{id}.json").exists() else ROOT
