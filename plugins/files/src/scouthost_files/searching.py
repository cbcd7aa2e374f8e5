"""Finding the lines, or the file names, that match a query."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import regex

from scouthost import Context, ParameterError
from scouthost_files.walking import Entry

MAX_FILE_SIZE = 8 * 1024 * 1024
MAX_QUERY = 1000  # preparing a longer one can take `regex` minutes
_SECONDS_A_FILE = 5
_SNIPPET = 240
_CURES = {
    "max_results": "raise max_results (0 for all) or narrow the search",
    "max_files": "raise max_files or narrow path",
    "oversize": f"files over {MAX_FILE_SIZE >> 20} MiB were not searched",
    "denied_read": "some paths may not be read",
    "encoding": "files that are not UTF-8 could not be searched for this text",
}


def compile_query(query: str, is_regex: bool, ignore_case: bool) -> regex.Pattern[str]:
    if not query:
        raise ParameterError("query is empty. Give the text to find; list_directory lists files.")
    if len(query) > MAX_QUERY:
        raise ParameterError(f"query is over {MAX_QUERY:,} characters long. Search for a part of it.")
    # An accented letter is one character in most files, and two in many from macOS.
    forms = dict.fromkeys([query, unicodedata.normalize("NFC", query), unicodedata.normalize("NFD", query)])
    try:
        return regex.compile(
            query if is_regex else "|".join(map(regex.escape, forms)), regex.M | (regex.I if ignore_case else 0)
        )
    except (regex.error, RecursionError) as error:
        raise ParameterError(
            f"query is not a regular expression: {error}. Leave out regex to find it as text."
        ) from None


class Search:
    """One search, which stops as soon as it knows that there is more than it may return."""

    def __init__(
        self, context: Context, pattern: regex.Pattern[str], names_only: bool, max_results: int, max_files: int
    ) -> None:
        if min(max_results, max_files) < 0:
            raise ParameterError("max_results and max_files cannot be negative. Pass 0 for no limit.")
        self._context = context
        self._pattern = pattern
        self._spans_lines = "\n" in pattern.pattern or "\\n" in pattern.pattern
        self._names_only = names_only
        self._max_results = max_results
        self._max_files = max_files
        self._counts: Counter[str] = Counter()
        self._reasons: set[str] = set()

    def run(self, entries: Iterable[Entry]) -> dict[str, Any]:
        matches: list[dict[str, Any]] = []
        try:
            for match in self._matches(entries):
                if self._max_results and len(matches) == self._max_results:
                    self._reasons.add("max_results")
                    break
                matches.append(match)
        except TimeoutError:
            raise ParameterError(f"query took over {_SECONDS_A_FILE} s on one file. Avoid nested repeats.") from None
        reasons = sorted(self._reasons)
        return {
            "matches": matches,
            "match_count": len(matches),
            "scanned_files": self._counts["file"],
            "skipped_directories": self._counts["skipped_directory"],
            "skipped_files": self._counts["skipped_file"] + self._counts["denied"],
            "truncated": bool(reasons),
            "truncated_reasons": reasons,
        } | ({"note": f"Incomplete: {'; '.join(_CURES[reason] for reason in reasons)}."} if reasons else {})

    def _matches(self, entries: Iterable[Entry]) -> Iterator[dict[str, Any]]:
        for path, kind in entries:
            self._context.check_cancelled()
            if kind == "file" and self._max_files and self._counts["file"] == self._max_files:
                self._reasons.add("max_files")
                return
            shown = self._context.host.access.relative(path)
            text = None if kind != "file" else shown if self._names_only else self._content(path)
            self._counts["skipped_file" if kind == "file" and text is None else kind] += 1
            self._reasons.update(["denied_read"] if kind == "denied" else [])
            for line, snippet in self._lines(text) if text is not None else ():
                found = {"kind": "filename", "line": None} if self._names_only else {"kind": "content", "line": line}
                yield {"path": shown, **found, "snippet": snippet}

    def _content(self, path: str) -> str | None:
        try:
            with open(path, "rb") as file:
                opening = file.read(4096)
                if b"\0" in opening:
                    self._reasons.update(["encoding"] if opening[:2] in (b"\xff\xfe", b"\xfe\xff") else [])
                elif os.fstat(file.fileno()).st_size > MAX_FILE_SIZE:
                    self._reasons.add("oversize")
                else:
                    text = (opening + file.read()).decode("utf-8-sig", errors="replace")
                    if not self._pattern.pattern.isascii() and "\ufffd" in text:
                        self._reasons.add("encoding")
                    return text.replace("\r\n", "\n")
        except OSError:
            self._reasons.add("denied_read")
        return None

    def _lines(self, text: str) -> Iterator[tuple[int, str]]:
        number, position = 1, 0
        while position < len(text) and (match := self._pattern.search(text, position, timeout=_SECONDS_A_FILE)):
            if match.start() == len(text) and text.endswith("\n"):
                return
            begin = text.rfind("\n", 0, match.start()) + 1
            end = len(text) if (newline := text.find("\n", match.start())) < 0 else newline
            number += text.count("\n", position, begin)
            # `\s` and `[^x]` run on into later lines. Unless the query names a line break, a match lies in one line.
            if match.end() > end and not self._spans_lines:
                match = self._pattern.search(text, begin, end, timeout=_SECONDS_A_FILE)
                if match is None:
                    number, position = number + 1, end + 1
                    continue
            left = max(begin, min(match.start() - _SNIPPET // 3, end - _SNIPPET))
            right = min(end, left + _SNIPPET)
            yield number, "..." * (left > begin) + text[left:right] + "..." * (right < end)
            number, position = number + 1, end + 1
