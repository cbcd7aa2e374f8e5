"""A conversation or a brief as it lies in its store."""

import os
from collections.abc import Iterable
from typing import NamedTuple, Self

from scouthost import Access, ParameterError
from scouthost_agent import Message, parse_chat
from scouthost_cortex.store.shelf import Resource


class Chat(NamedTuple):
    """Empty if there is no file yet."""

    text: str
    messages: list[Message]

    @classmethod
    def load(cls, resource: Resource, access: Access) -> Self:
        try:
            text = (resource.read(access) or b"").decode()
        except UnicodeDecodeError:
            raise ParameterError(f"{access.relative(resource.path)} is not UTF-8 text. Save it as UTF-8.") from None
        return cls(text, parse_chat(text))


def anchored(messages: Iterable[Message], resource: Resource, access: Access) -> list[Message]:
    """A chat's messages, such that the lines that name files find its neighbours from another folder too."""
    moved = []
    for role, content in messages:
        is_neighbour = role in ("file", "image", "import") and os.path.isfile(path := resource.path.parent / content)
        moved.append(Message(role, access.relative(path) if is_neighbour else content))
    return moved
