"""The file of an interactive chat, and the flags with which it goes on."""

from __future__ import annotations

import shlex
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import attrs

from scouthost import Host, ParameterError, make_ignored_folder
from scouthost_agent.chats.reading import Message

_FOLDER = "var/agent_chats"
_MARK = "chat=flags"


@attrs.frozen
class Flags:
    """What the command line chose. A chat file notes it, so that the chat is resumed as it was left."""

    agent: str | None = None
    model: str | None = None
    endpoint: str | None = None
    tools: tuple[str, ...] = ()

    @classmethod
    def noted_in(cls, messages: Iterable[Message]) -> Flags:
        """Return the flags of the last note in a chat."""
        flags = cls()
        for role, content in messages:
            if role == "meta" and content.startswith(_MARK):
                with suppress(ValueError):  # an unclosed quote
                    pairs = [word.partition("=")[::2] for word in shlex.split(content)]
                    last = dict(pairs)
                    tools = tuple(value for name, value in pairs if name == "tool")
                    flags = cls(last.get("agent"), last.get("model"), last.get("endpoint"), tools)
        return flags

    def over(self, earlier: Flags) -> Flags:
        """Return these flags, with the earlier ones where none is given."""
        # A model's name means nothing at another endpoint.
        model = self.model or (None if self.endpoint else earlier.model)
        return Flags(self.agent or earlier.agent, model, self.endpoint or earlier.endpoint, self.tools or earlier.tools)

    def note(self) -> Message:
        pairs = [("agent", self.agent), ("model", self.model), ("endpoint", self.endpoint)]
        pairs += [("tool", spec) for spec in self.tools]
        return Message("meta", " ".join([_MARK, *(f"{name}={shlex.quote(value)}" for name, value in pairs if value)]))


def chats_folder(host: Host) -> Path:
    """Return the folder of the chats that were given no file. Like the jobs, it is kept from git and other users."""
    folder = host.access.check_write(_FOLDER)
    if not folder.exists():
        make_ignored_folder(folder).chmod(0o700)
    return folder


def new_chat(host: Host) -> Path:
    return chats_folder(host) / f"{time.strftime('%Y-%m-%d_%H%M')}_{uuid.uuid4().hex[:4]}.chat"


def latest_chat(host: Host) -> Path:
    """Return the chat file that a turn was last added to, wherever it lies."""
    for id in host.jobs.newest("Agent", "ask"):
        record = host.jobs.read(id)
        name = record and record.details.inputs.get("chat")
        if isinstance(name, str) and (host.root / name).is_file():
            return host.root / name
    # The jobs may have been deleted.
    if chats := list(chats_folder(host).glob("*.chat")):
        return max(chats, key=lambda chat: chat.stat().st_mtime)
    raise ParameterError("There is no chat to resume. Start one with `scouthost agent chat`, or name one with --chat.")
