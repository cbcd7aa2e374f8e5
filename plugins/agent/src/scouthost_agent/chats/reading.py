"""From a chat's text to its messages."""

import re
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

from scouthost import ParameterError
from scouthost_agent.chats.syntax import (
    BLANK,
    COMMAND_START,
    FENCE,
    HEADER,
    OPENING_TAG,
    is_escaped_header,
    take_region,
    unwrap_verbatim,
)

MAX_CHAT_BYTES = 64 << 20

_CLOSING_TAG = re.compile(r"</(\w+)>", re.ASCII)
# After these, written on one line, text belongs to the user again.
_BACK_TO_USER = ("agent", "previous_response_id")


class Message(NamedTuple):
    """Text of the `system`, the `user` or the `assistant`, or a directive such as `tool`."""

    role: str
    content: str


def read_chat(path: Path) -> list[Message]:
    """Return the messages of a chat file."""
    return parse_chat(read_text(path, MAX_CHAT_BYTES))


def read_text(path: Path, limit: int) -> str:
    try:
        if path.is_dir():
            raise ParameterError(f"{path} is a folder. Name a file in it.")
        if not path.is_file():
            raise ParameterError(f"There is no file {path}. Check the path.")
        if path.stat().st_size > limit:
            raise ParameterError(f"{path} is over the limit of {limit >> 20} MiB. Use a part of it.")
        content = path.read_bytes()
    except OSError as error:
        raise ParameterError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None
    try:
        # UTF-16 without a byte order mark would pass for UTF-8 full of NULs.
        if (fault := content.find(0)) < 0:
            return content.decode("utf-8")
    except UnicodeDecodeError as error:
        fault = error.start
    line = content.count(b"\n", 0, fault) + 1
    raise ParameterError(
        f"{path}:{line} is not UTF-8 text: it holds the byte {content[fault]:#04x}. Save the file as UTF-8."
    )


def parse_chat(text: str) -> list[Message]:
    """Return the messages in the text of a chat file. Any text is a chat, and any word a role."""
    lines = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    messages = []
    for role, body in _blocks(lines):
        content = body.strip(BLANK)
        if content or role == "clear":
            messages.append(Message(role, unwrap_verbatim(content)))
    return messages


def _blocks(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each role with its untrimmed text, empty or not."""
    role, was_opened = "user", True
    body: list[str] = []
    last_closed = _last_closed(lines)
    numbered = enumerate(lines)
    later_lines = (line for _, line in numbered)
    for number, line in numbered:
        if line.startswith(("<", FENCE, "[[")) and _closes_itself(line, number, last_closed):
            body.append(line)
        elif (region := _protected_region(line, later_lines, last_closed)) is not None:
            body += region
        elif header := HEADER.match(line):
            if was_opened or any(line.strip(BLANK) for line in body):
                yield role, "\n".join(body)
            body, was_opened = [], not header[2].strip(BLANK)
            if was_opened:
                role = header[1]
            else:
                yield header[1], header[2]
                role = "user" if header[1] in _BACK_TO_USER else role
        else:
            body.append(line[1:] if is_escaped_header(line) else line)
    if was_opened or any(line.strip(BLANK) for line in body):
        yield role, "\n".join(body)


def _last_closed(lines: list[str]) -> dict[str, int]:
    """Return the number of the last line that could close each tag's name, the fence and `[[`."""
    last: dict[str, int] = {}
    for number, line in enumerate(lines):
        if "</" in line:
            last |= dict.fromkeys(_CLOSING_TAG.findall(line), number)
        if line.startswith(FENCE):
            last[FENCE] = number
        if "]]" in line and line.rstrip(BLANK).endswith("]]"):
            last["[["] = number
    return last


def _closes_itself(line: str, number: int, last_closed: dict[str, int]) -> bool:
    """Return whether a line such as `<b>x</b>` is plain text.

    If a later one closes it too, saved chats mean a region.
    """
    if tag := OPENING_TAG.match(line):
        return last_closed.get(tag[1]) == number
    if line.startswith(FENCE):
        return FENCE in line.lstrip("`") and last_closed[FENCE] == number
    return line.startswith("[[") and "]]" in line and last_closed.get("[[", 0) <= number


def _protected_region(first: str, lines: Iterator[str], closed_tags: Container[str]) -> list[str] | None:
    """If this line opens a region without headers or escapes, take the rest of it from `lines`."""
    if first.startswith("[["):
        return _bracketed(first, lines)
    if command := COMMAND_START.match(first):
        region = [f'<cmd_output cmd="{command[1]}">']
        for line in lines:
            if ":--" in line and line.rstrip().endswith(" }}}"):
                return [*region, "</cmd_output>"]
            region.append(line)
        return region
    tag = OPENING_TAG.match(first)
    if first.startswith(FENCE) or (tag and tag[1] in closed_tags):
        return take_region(first, lines)[0]
    return None


def _bracketed(first: str, lines: Iterator[str]) -> list[str]:
    region = [first[2:]] if first[2:].strip(BLANK) else []
    for line in lines:
        if (trimmed := line.rstrip(BLANK)).endswith("]]"):
            return [*region, trimmed[:-2]] if trimmed[:-2].strip(BLANK) else region
        region.append(line)
    return region
