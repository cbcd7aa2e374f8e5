"""The searchable text of each resource."""

import unicodedata
from typing import NamedTuple

from scouthost import ParameterError
from scouthost_cortex.display import is_utf8
from scouthost_cortex.store.shelf import Resource
from scouthost_cortex.store.workspace import Workspace

_LABEL = 100


class Text(NamedTuple):
    """A resource, ready to be searched.

    Attributes:
        passages: Folded: an artifact's whole content, or each message of a chat.
        labels: What a hit in each message shows.
        fault: Why a search may miss something in it.
    """

    passages: tuple[bytes, ...]
    labels: tuple[str, ...] = ()
    fault: str | None = None


def fold(text: str) -> bytes:
    """One form for all the ways to write a word: upper or lower case, composed or not, with ligatures or without."""
    if not text.isascii():
        # The dot that is left of a Turkish capital I would keep it from matching a plain i.
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).replace("i\u0307", "i")
    return text.encode(errors="replace").lower()


def load_text(workspace: Workspace, resource: Resource) -> Text:
    workspace.host.caller.check_cancelled()
    load = _of_artifact if resource.shelf.type == "artifacts" else _of_chat
    try:
        return load(workspace, resource)
    except ParameterError as error:
        return Text((), fault=f"{resource} was not searched: {error}")


def _of_artifact(workspace: Workspace, resource: Resource) -> Text:
    content = resource.read(workspace.access) or b""
    if content.isascii():
        return Text((content.lower(),))
    if is_utf8(content):
        return Text((fold(content.decode()),))
    if b"\0" in content and not content.startswith((b"\xff\xfe", b"\xfe\xff")):
        return Text(())  # a figure, say
    fault = f"{resource} is not UTF-8, so a search may miss words in it. Save it as UTF-8."
    return Text((fold(content.decode(errors="replace")),), fault=fault)


def _of_chat(workspace: Workspace, resource: Resource) -> Text:
    from scouthost_cortex.chats.chat import Chat

    messages = Chat.load(resource, workspace.access).messages
    labels = (f"{at}:{role}: {_opening(content)}" for at, (role, content) in enumerate(messages))
    return Text(tuple(fold(each.content) for each in messages), tuple(labels))


def _opening(content: str) -> str:
    return " ".join(content[: 10 * _LABEL].split())[:_LABEL]
