"""A chat's index, or some of its messages."""

import hashlib
import re

from scouthost import ParameterError
from scouthost_cortex.chats.chat import Chat
from scouthost_cortex.display import capped, row
from scouthost_cortex.store.shelf import Resource
from scouthost_cortex.store.workspace import Workspace

_INDEX_WIDTH = 150


def read_chat(workspace: Workspace, resource: Resource, last: int | None, span: str | None) -> str:
    if last is not None and last < 0:
        raise ParameterError("last cannot be negative. Give the number of final messages to show.")
    messages = Chat.load(resource, workspace.access).messages
    if last:
        wanted = messages[-last:]
    elif span:
        wanted = messages[_slice(span)]
    else:
        return "\n".join(row(at, role, _fingerprint(content)) for at, (role, content) in enumerate(messages))
    return capped("\n\n".join(f"{role}:\n{content}" for role, content in wanted))


def _slice(span: str) -> slice:
    match = re.fullmatch(r"\s*(\d{1,18})\s*(?:(?:-|\u2013|\.\.)\s*(\d{1,18})\s*)?", span)
    if not match:
        raise ParameterError(f"range {span[:40]!r} is not a range. Give a message's index, or two, as in 0-3.")
    first, final = int(match[1]), int(match[2] or match[1])
    if final < first:
        raise ParameterError(f"range {span} runs backwards. Give {final}-{first}.")
    return slice(first, final + 1)


def _fingerprint(content: str) -> str:
    if len(content) <= _INDEX_WIDTH:
        return content
    digest = hashlib.md5(content.encode(errors="replace"), usedforsecurity=False).hexdigest()
    middle = f"<...{len(content)} - {digest[:5]}...>"
    kept = (_INDEX_WIDTH - len(middle)) // 2
    return f"{content[:kept]}{middle}{content[-kept:]}"
