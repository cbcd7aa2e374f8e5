"""Finding the patch in a text, and telling its dialect."""

import re

from scouthost import ParameterError
from scouthost_patch.model import BOM, FilePatch, quoted
from scouthost_patch.parsing.commits import starts_commit, without_messages
from scouthost_patch.parsing.envelope import MARKER, parse_envelope
from scouthost_patch.parsing.unified import parse_unified, starts_file

MAX_PATCH_SIZE = 32 * 1024 * 1024

_FORMS = (
    "Send a unified diff (`--- a/path`, `+++ b/path`, `@@`, hunk lines), or these lines: `*** Begin Patch`, "
    "`*** Update File: path`, `@@`, hunk lines, `*** End Patch`. A hunk line starts with a space, `-` or `+`."
)


def parse(text: str) -> list[FilePatch]:
    """Return what a patch asks of each file, in order. Prose, commit messages, fences and a heredoc are passed over."""
    _check_text(text)
    lines = without_messages(_as_written(text.removeprefix(BOM).split("\n")))
    start = next((number for number in range(len(lines)) if _opens_patch(lines, number)), None)
    patches = []
    if start is not None:
        patches = parse_envelope(lines, start) if MARKER.match(lines[start]) else parse_unified(lines)
    if not patches:
        raise ParameterError(f"patch names no file to change. It reads {quoted(text)}. {_FORMS}")
    return patches


def _check_text(text: str) -> None:
    if len(text) > MAX_PATCH_SIZE:
        raise ParameterError(f"patch is over {MAX_PATCH_SIZE:,} characters long. Split it, or use git apply.")
    try:
        text.encode(errors="surrogateescape")
    except UnicodeEncodeError as error:
        raise ParameterError(f"patch is not valid Unicode at character {error.start}. Send it again whole.") from None
    if "\r" in text.strip() and "\n" not in text.strip():
        raise ParameterError("patch has lines that end in a lone carriage return. End them with LF or CRLF.")
    if "\0" in text[:4]:
        raise ParameterError("patch seems to be UTF-16 text, as PowerShell's > writes it. Convert it to UTF-8.")


def _opens_patch(lines: list[str], number: int) -> bool:
    pair = [line.lstrip() for line in lines[number : number + 2]]
    return bool(MARKER.match(pair[0])) or starts_file(pair, 0)


def _as_written(lines: list[str]) -> list[str]:
    """Undo what was done to the text as a whole, as its first header shows: CRLF, an indent, and padding."""
    headers = (line for at, line in enumerate(lines) if starts_commit(line.strip()) or _opens_patch(lines, at))
    header = next(headers, "")
    if header.endswith("\r"):
        lines = [line.removesuffix("\r") for line in lines]
    if indent := re.match(r"[ \t]+", header):
        lines = [line.removeprefix(indent[0]) for line in lines]
    if header.removesuffix("\r").endswith(" "):
        lines = _without_padding(lines)
    return lines


def _without_padding(lines: list[str]) -> list[str]:
    """Drop the spaces that a copy from a terminal or a page put at the end of every line."""
    # The text's last line may have lost its padding along with its newline.
    signed = [line for line in lines[:-1] if line.startswith(("+", "-", "@@", "*** "))]
    if not all(line.endswith(" ") for line in signed):
        return lines
    headers = [line for line in signed if line.startswith(("--- ", "+++ ", "@@", "*** "))]
    paddings = {line[len(line.rstrip(" ")) :] for line in headers}
    if len(paddings) == 1:
        # Each line gained the same, so the spaces that a line had of its own can be kept.
        padding = paddings.pop()
        return [line.removesuffix(padding) for line in lines]
    return [line.rstrip(" ") for line in lines]
