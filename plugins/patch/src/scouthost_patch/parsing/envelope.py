"""The `*** Begin Patch` dialect."""

import re
from itertools import dropwhile, groupby

from scouthost_patch.model import FilePatch, Hunk, Refusal, quoted
from scouthost_patch.parsing.hunks import (
    FENCE,
    check_is_prose,
    check_starts_no_other_patch,
    is_blank,
    is_hunk_line,
    read_hunk,
    without_closing_blanks,
)
from scouthost_patch.parsing.unified import parse_unified, starts_file

MARKER = re.compile(r"\*\*\* ?(begin patch|end patch|(?:update|add|delete) file(?=:)):?(.*)", re.IGNORECASE)
_MOVE = re.compile(r"\*\*\* ?move to:(.*\S)", re.IGNORECASE)
_ANY_ORDER = re.compile(r"\*\*\* ?(?:\w+ )?(?:file|to):", re.IGNORECASE)
_END_OF_FILE = re.compile(r"\*\*\* ?end of file[\s*]*$", re.IGNORECASE)


def parse_envelope(lines: list[str], start: int) -> list[FilePatch]:
    """Read one or more envelopes, of which the first marker is on line `start`."""
    for number, line in enumerate(lines[:start]):
        check_starts_no_other_patch(line, number)
    markers = [(number, match) for number in range(start, len(lines)) if (match := MARKER.match(lines[number]))]
    ends = [number for number, _ in markers[1:]] + [len(lines)]
    patches: list[FilePatch] = []
    is_open = False
    for (number, marker), end in zip(markers, ends, strict=True):
        kind, body = marker[1].lower(), lines[number + 1 : end]
        if kind == "begin patch" and is_open:
            raise _cut_off()
        is_open = kind == "begin patch" or (is_open and kind != "end patch")
        is_last = end == len(lines)
        if is_last and (is_open or (kind != "end patch" and lines[-1])):
            raise _cut_off()
        _check_orders(kind, body)
        if kind.endswith("file"):
            # What follows the text's last newline is no line of the file.
            patches.append(_read_file(kind, _path(marker[2]), body[:-1] if is_last else body))
        elif any(starts_file(body, at) for at in range(len(body))):
            patches += parse_unified(body, is_closed=not is_last)
        else:
            for at, line in enumerate(body, number + 1):
                check_is_prose(line, at)
    return patches


def _cut_off() -> Refusal:
    return Refusal("cut off", "the patch stops before `*** End Patch`. Send it again whole, ending with that line.")


def _check_orders(kind: str, body: list[str]) -> None:
    """Refuse an order, such as `*** Rename File:`, among a file's lines.

    It must be neither passed over nor written into the file.
    """
    for at, line in enumerate(body):
        if _ANY_ORDER.match(line) and not (kind == "update file" and at == 0 and _MOVE.match(line)):
            raise Refusal(
                "malformed",
                f"{quoted(line)} has no place there. Use `*** Add File:`, `*** Delete File:` or `*** Update File:`, "
                "and to rename, `*** Move to:` right after `*** Update File:`.",
            )


def _path(text: str) -> str:
    """Return a marker's path, without the closing stars, quotes or backticks that are put around it."""
    path = text.strip().removesuffix(" ***").strip()
    if wrapped := re.fullmatch(r"""([`"'])(.+)\1""", path):
        path = wrapped[2]
    if "\\" in path:
        raise Refusal("ambiguous", f"the path {path} has a backslash. Part folders with `/`, or send a git diff.")
    return path


def _without_fence(body: list[str], path: str) -> list[str]:
    lines = without_closing_blanks(body)
    if len(lines) < 3 or not FENCE.match(lines[0]) or not FENCE.match(lines[-1]):
        return body
    inner = list(lines[1:-1])
    if not any(map(FENCE.match, inner)) and (inner[0].startswith("@@") or lines[0].endswith(("diff", "patch"))):
        return inner
    if any(line.startswith("@@") for line in inner) or path.endswith((".md", ".markdown")):
        return body
    raise Refusal("ambiguous", f"the block for {path} is in a code fence. Leave the fence out, or use write.")


def _read_file(kind: str, path: str, body: list[str]) -> FilePatch:
    if not path:
        raise Refusal("malformed", f"a `*** {kind.title()}:` line names no file. Put the path after the colon.")
    patch = FilePatch("envelope", None if kind == "add file" else path, None if kind == "delete file" else path)
    if kind == "update file" and body and (move := _MOVE.match(body[0])):
        patch.new, patch.transfer, body = _path(move[1]), "move", body[1:]
    body = _without_diff_headers(_without_fence(body, path), path)
    if any(line.startswith("@@") for line in body) or _is_hunk(body, kind):
        patch.hunks = _read_hunks(list(dropwhile(is_blank, body)), path)
    elif kind == "delete file":
        raise Refusal("malformed", f"text follows `*** Delete File: {path}`. That line stands alone.")
    else:
        patch.content = [line.removesuffix("\r") for line in body]
    if kind == "update file" and not (patch.hunks or patch.content or patch.transfer):
        raise Refusal("malformed", f"`*** Update File: {path}` has no hunk. Add one, or leave the file out.")
    return patch


def _is_hunk(body: list[str], kind: str) -> bool:
    """Return whether lines without any `@@` are a hunk, rather than the file's whole text."""
    lines = [line for line in body if not is_blank(line) and not _END_OF_FILE.match(line)]
    if kind == "add file":
        return all(line.startswith(("+", "\\ ")) for line in lines)
    return all(map(is_hunk_line, lines))


def _without_diff_headers(body: list[str], path: str) -> list[str]:
    """Drop `---` and `+++` lines that only repeat the file's name."""
    names = {path.rpartition("/")[2], "null"}
    if len(body) > 1 and body[0].startswith("--- ") and body[1].startswith("+++ "):
        given = {line[4:].partition("\t")[0].strip().rpartition("/")[2] for line in body[:2]}
        return body[2:] if given & names else body
    return body


def _read_hunks(body: list[str], path: str) -> list[Hunk]:
    hunks = []
    headers: list[str] = []
    for is_header, group in groupby(body, lambda line: line.startswith("@@")):
        if is_header:
            headers += group
        elif lines := list(without_closing_blanks(list(group))):
            ends_file = bool(_END_OF_FILE.match(lines[-1]))
            lines = lines[:-1] if ends_file else lines
            if stray := next((line for line in lines if line.startswith("*** ")), None):
                raise Refusal(
                    "malformed",
                    f"{quoted(stray)} has no place in a hunk of {path}. `*** Move to:` comes right after "
                    "`*** Update File:`, `*** End of File` ends a hunk, and a line of context starts with a space.",
                )
            hunks.append(read_hunk(headers, lines))
            hunks[-1].ends_file |= ends_file
            headers = []
    return [hunk for hunk in hunks if hunk.lines]
