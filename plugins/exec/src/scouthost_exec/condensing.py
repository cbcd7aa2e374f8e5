"""Shortening what a command printed to what a reader needs first."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, islice

from scouthost_exec.terminal import as_on_terminal

STDERR_BUDGET = 4000
STDOUT_BUDGET = 30_000
_ERROR_LINES, _FIRST_LINES, _LAST_LINES = 5, 3, 66
_FIRST_CHARS, _LAST_CHARS = 2000, 60
_ERROR_CHARS = 360
_ERRORS_ROOM = 1000  # taken from each end of stdout

_ERROR_WORDS = (
    *("error", "exception", "traceback", "fatal", "failed", "failure", "cannot", "can't", "expected", "undefined"),
    *("aborted", "killed", "terminated", "no such file", "not found", "permission denied", "segmentation fault"),
    *("not a git repository", "enoent", "eacces", "esrch", "read-only file system"),
)
_ERROR = re.compile(rf"(?:error|exception|\b(?:{'|'.join(_ERROR_WORDS)}))\b", re.IGNORECASE)
_INDENTED_ERROR = re.compile("error|exception|fatal|fail", re.IGNORECASE)


def condense_stderr(text: str, blocks: Iterable[str] | None = None, total_lines: int | None = None) -> str:
    """Fold repeated lines. If that is not enough, keep the first errors and the end.

    Args:
        text: The stream, or its start and end.
        blocks: The stream in pieces of whole lines, if `text` lacks its middle.
        total_lines: How many lines it has then.
    """
    if len(text) <= STDERR_BUDGET:
        return text
    lines = text.removesuffix("\n").split("\n")
    ending = "\n" if text.endswith("\n") else ""
    runs = [(line, sum(1 for _ in same)) for line, same in groupby(lines)]
    if blocks is None and len(folded := "\n".join(map(_folded, runs)) + ending) <= STDERR_BUDGET:
        return folded

    last = runs[-_LAST_LINES:]
    earlier = runs[: len(runs) - len(last)][:_FIRST_LINES]
    first = list(islice(_error_lines(blocks or [text]), _ERROR_LINES)) or [line for line, _ in earlier]
    shown = sum(count for _, count in last) + len(set(first) - {line for line, _ in last})
    marker = f"... [{max((total_lines or len(lines)) - shown, 0)} lines omitted] ..."
    digest = "\n".join([*first, marker, *map(_folded, last)]) + ending
    return digest if len(digest) <= STDERR_BUDGET else _cut(digest)


def cap_stdout(text: str, total_lines: int, failed_blocks: Iterable[str] = ()) -> str:
    """Keep the start and the end, as whole lines where there are any. It is data, so nothing is reordered.

    Args:
        text: The stream, or its start and end.
        total_lines: How many lines the stream has.
        failed_blocks: If the command failed, the stream in pieces of whole lines. Its first errors are then kept too.
    """
    if len(text) <= STDOUT_BUDGET:
        return text
    half = STDOUT_BUDGET // 2 - 50
    ends = f"{text[: half - _ERRORS_ROOM]}\n{text[_ERRORS_ROOM - half :]}"
    hidden = (line for line in _error_lines(failed_blocks) if line not in ends)
    errors = "".join(f"{_around_error(line)}\n" for line in islice(hidden, _ERROR_LINES))
    if errors:
        errors, half = f"[The first errors in that part:]\n{errors}...\n", half - _ERRORS_ROOM
    head, tail = text[:half], text[-half:]
    if "\n" not in head or "\n" not in tail[:-1]:
        return f"{head}\n... [long lines cut] ...\n{errors}{tail}"
    head, tail = head[: head.rindex("\n") + 1], tail[tail.index("\n") + 1 :]
    shown = head.count("\n") + tail.removesuffix("\n").count("\n") + 1
    return f"{head}... [{total_lines - shown} lines omitted] ...\n{errors}{tail}"


def _folded(run: tuple[str, int]) -> str:
    line, count = run
    return line if count == 1 else f"{line}  [x {count}]"


def _error_lines(blocks: Iterable[str]) -> Iterator[str]:
    """The distinct lines that look like errors, in order."""
    seen = set()
    for block in blocks:
        # Looking for plain words is many times quicker than the expression, and most blocks hold none.
        lowered = block.lower()
        if words := [word for word in _ERROR_WORDS if word in lowered]:
            for line in dict.fromkeys(block.split("\n")):
                if not any(map(line.lower().__contains__, words)):
                    continue
                if (shown := as_on_terminal(line)) not in seen and _is_error(shown):
                    seen.add(shown)
                    yield shown


def _around_error(line: str) -> str:
    """Return the part of a long line that tells of its error."""
    found = _ERROR.search(line)
    start = max(0, found.start() - _ERROR_CHARS // 2) if found and len(line) > _ERROR_CHARS else 0
    return line[start : start + _ERROR_CHARS]


def _is_error(line: str) -> bool:
    return bool(_ERROR.search(line) and (not line[0].isspace() or _INDENTED_ERROR.search(line)))


def _cut(text: str) -> str:
    elided = len(text) - _FIRST_CHARS - _LAST_CHARS
    return f"{text[:_FIRST_CHARS]}\n... [{elided} chars elided] ...\n{text[-_LAST_CHARS:]}"
