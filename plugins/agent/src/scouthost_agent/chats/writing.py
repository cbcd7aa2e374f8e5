"""From messages to a chat's text, such that no text can come back as a directive."""

import re
from collections.abc import Iterable

from scouthost import ParameterError
from scouthost_agent.chats.reading import Message, parse_chat
from scouthost_agent.chats.syntax import (
    BLANK,
    COMMAND_START,
    FENCE,
    HEADER,
    OPENING_TAG,
    ROLE,
    TEXT_ROLES,
    VERBATIM_START,
    is_escaped_header,
    take_region,
    wrap_verbatim,
)

_UNWRITABLE = re.compile("[\r\0\ud800-\udfff]")


def format_chat(messages: Iterable[Message]) -> str:
    """Return a chat's text, from which `parse_chat` gives back exactly these messages."""
    return "\n" + "\n\n".join(_format(*message) for message in messages)


def extend_chat(text: str, messages: Iterable[Message]) -> str:
    """Return a chat's text with more messages. The earlier text stays as it is, unless it would swallow them."""
    added = [Message(*message) for message in messages]
    if not text.strip(BLANK):
        return format_chat(added)
    wanted = [*parse_chat(text), *added]
    ending = ("" if text.endswith("\n") else "\n") + format_chat(added)
    extended = text + (ending.replace("\n", "\r\n") if "\r\n" in text else ending)
    # A fence or an element that was left open by hand would run on into the new messages.
    return extended if parse_chat(extended) == wanted else format_chat(wanted)


def _format(role: str, content: str) -> str:
    if not ROLE.fullmatch(role):
        raise ParameterError(f"{role[:80]!r} is not a role. Use lower-case letters, digits and _.")
    if role == "clear" and not content:
        return "clear:"
    is_plain = content and content == content.strip(BLANK) and not _UNWRITABLE.search(content)
    if is_plain and role not in TEXT_ROLES and "\n" not in content:
        return f"{role}: {content}"
    return f"{role}:\n\n{(is_plain and _escape_headers(content)) or wrap_verbatim(content)}"


def _escape_headers(text: str) -> str | None:
    """Return the text in Ruby's own notation, or None if that cannot hold it whatever the other messages are."""
    if text.startswith(VERBATIM_START):
        return None
    written: list[str] = []
    lines = iter(text.split("\n"))
    for line in lines:
        if line.startswith("[[") or COMMAND_START.match(line) or is_escaped_header(line):
            return None
        if line.startswith(FENCE) or OPENING_TAG.match(line):
            region, is_closed = take_region(line, lines)
            if not is_closed:
                return None
            written += region
        else:
            written.append(f"\\{line}" if HEADER.match(line) else line)
    return "\n".join(written)
