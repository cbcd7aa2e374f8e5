"""Chat files, agents, and a model's tool loop over the host's tasks. These names load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scouthost_agent.agents import Agent, agent_names, find_agent
    from scouthost_agent.chats.reading import Message, parse_chat, read_chat
    from scouthost_agent.chats.writing import extend_chat, format_chat
    from scouthost_agent.listener import JobLog, Listener
    from scouthost_agent.providers.api import (
        Capacity,
        Completion,
        ContextFull,
        Entry,
        ModelError,
        Picture,
        Provider,
        Request,
        StreamCut,
        ToolCall,
    )
    from scouthost_agent.secrets import Secrets
    from scouthost_agent.turn import Reply, Turn

_LAZY = {
    "agents": ("Agent", "agent_names", "find_agent"),
    "chats.reading": ("Message", "parse_chat", "read_chat"),
    "chats.writing": ("extend_chat", "format_chat"),
    "listener": ("JobLog", "Listener"),
    "providers.api": (
        "Capacity",
        "Completion",
        "ContextFull",
        "Entry",
        "ModelError",
        "Picture",
        "Provider",
        "Request",
        "StreamCut",
        "ToolCall",
    ),
    "secrets": ("Secrets",),
    "turn": ("Reply", "Turn"),
}

__all__ = [
    "Agent",
    "Capacity",
    "Completion",
    "ContextFull",
    "Entry",
    "JobLog",
    "Listener",
    "Message",
    "ModelError",
    "Picture",
    "Provider",
    "Reply",
    "Request",
    "Secrets",
    "StreamCut",
    "ToolCall",
    "Turn",
    "agent_names",
    "extend_chat",
    "find_agent",
    "format_chat",
    "parse_chat",
    "read_chat",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _LAZY.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
