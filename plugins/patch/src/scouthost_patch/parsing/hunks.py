"""The `@@` line and the hunk lines below it, which all dialects share."""

import re
from collections.abc import Sequence

from scouthost_patch.model import Hunk, Line, Numbers, Refusal, quoted

_NUMBERS = re.compile(r"@@ *-(\d{1,12})(?:, ?(\d{1,12}))? +\+(\d{1,12})(?:, ?(\d{1,12}))? *(?:@@|$)")
_PLACEHOLDER = re.compile(r"@@ *(?:\.\.\.|…|-\S+ +\+\S+) *(?:@@|$)")
FENCE = re.compile(r"(`{3,}|~{3,})[^`]*$")
# A bullet in prose is a sign, one space and a word.
_CHANGE = re.compile(r"@@|\+(?! \S)|-(?! \S|-|\s*$)")
# An envelope's order or a context diff's range, at any indent; and a diff that is indented further than the first.
_OTHER_PATCH = re.compile(
    r"\s*\*\*\* ?(?:begin patch|(?:\w+ )?(?:file|to):|(?:update|add|delete) file |[\d,]+ \*{4})"
    r"|\s+(?:@@(?!\S)|\+\+\+ |diff --git )",
    re.IGNORECASE,
)


def is_blank(line: str) -> bool:
    return line in ("", "\r")


def is_hunk_line(line: str) -> bool:
    return is_blank(line) or line.startswith((" ", "-", "+", "\\ "))


def check_is_prose(line: str, number: int, *, is_fenced: bool = False) -> None:
    """Refuse a change that stands outside every hunk: passing over it would apply a part of the patch."""
    check_starts_no_other_patch(line, number)
    if _CHANGE.match(line) or (is_fenced and line.startswith("+")):
        raise Refusal(
            "malformed",
            f"line {number + 1} of the patch, {quoted(line)}, looks like a change but belongs to no file's hunk. "
            "Put file headers above it, and start each unchanged line of a hunk with a space.",
        )


def check_starts_no_other_patch(line: str, number: int) -> None:
    if _OTHER_PATCH.match(line):
        raise Refusal(
            "malformed",
            f"line {number + 1} of the patch, {quoted(line)}, looks like a part of it but cannot be read with the "
            "rest. Write the whole patch in one dialect, and indent all of it alike.",
        )


def read_numbers(header: str) -> Numbers | None:
    if not (match := _NUMBERS.match(header.rstrip())):
        return None
    old, old_count, new, new_count = (int(group or 1) for group in match.groups())
    # An empty side is numbered by the line before it.
    return Numbers(max(old - bool(old_count), 0), old_count, max(new - bool(new_count), 0), new_count)


def read_hunk(headers: Sequence[str], body: Sequence[str]) -> Hunk:
    """Make a hunk of its `@@` lines, which may be none or several, and the lines below them."""
    numbers = next(filter(None, map(read_numbers, headers)), None)
    lines: list[Line] = []
    for raw in without_closing_blanks(body):
        if raw.startswith("\\ ") and lines:
            last = lines[-1]
            lines[-1] = Line(last.tag, last.text + last.ending.removesuffix("\n"), "")
            continue
        # A line without a sign is context that lost its space. That is safe, since it must still match the file.
        tag, text = (raw[0], raw[1:]) if raw.startswith((" ", "-", "+")) else (" ", raw)
        lines.append(Line(tag, text[:-1], "\r\n") if text.endswith("\r") else Line(tag, text, "\n"))
    anchors = tuple(filter(None, map(_anchor, headers)))
    return Hunk(lines, numbers, anchors, ends_file=any(not line.ending for line in lines))


def without_closing_blanks(body: Sequence[str]) -> Sequence[str]:
    """Empty lines at the end of a hunk may only part it from what follows."""
    end = len(body)
    while end and is_blank(body[end - 1]):
        end -= 1
    return body[:end]


def _anchor(header: str) -> str:
    header = header.rstrip()
    ranges = _NUMBERS.match(header) or _PLACEHOLDER.match(header)
    return header[ranges.end() if ranges else 2 :].removesuffix("@@").strip()
