"""Searching files or their names, and telling what was left out."""

import codecs
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import regex

from scouthost import Context, ParameterError
from scouthost_files.matching import matching_lines
from scouthost_files.walking import Entry

MAX_FILE_SIZE = 8 * 1024 * 1024
_CURES = {
    "max_results": "raise max_results (0 for all) or narrow the search",
    "max_files": "raise max_files or narrow path",
    "oversize": f"files over {MAX_FILE_SIZE >> 20} MiB were not searched",
    "denied_read": "some paths may not be read",
    "encoding": "files that are not UTF-8 could not be searched for this text",
}


class Search:
    """One search, which stops as soon as it knows that there is more than it may return."""

    def __init__(
        self, context: Context, pattern: regex.Pattern[str], names_only: bool, max_results: int, max_files: int
    ) -> None:
        if min(max_results, max_files) < 0:
            raise ParameterError("max_results and max_files cannot be negative. Pass 0 for no limit.")
        self._context = context
        self._pattern = pattern
        self._names_only = names_only
        self._max_results = max_results
        self._max_files = max_files
        self._counts: Counter[str] = Counter()
        self._reasons: set[str] = set()

    def run(self, entries: Iterable[Entry]) -> dict[str, Any]:
        matches: list[dict[str, Any]] = []
        for match in self._matches(entries):
            if self._max_results and len(matches) == self._max_results:
                self._reasons.add("max_results")
                break
            matches.append(match)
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
            if kind != "file":
                self._counts[kind] += 1
                if kind == "denied":
                    self._reasons.add("denied_read")
            elif self._max_files and self._counts["file"] == self._max_files:
                self._reasons.add("max_files")
                return
            else:
                yield from self._matches_in(path)

    def _matches_in(self, path: str) -> Iterator[dict[str, Any]]:
        shown = self._context.host.access.relative(path)
        text = shown if self._names_only else self._content(path)
        if text is None:
            self._counts["skipped_file"] += 1
            return
        self._counts["file"] += 1
        for line, snippet in matching_lines(self._pattern, text):
            found = {"kind": "filename", "line": None} if self._names_only else {"kind": "content", "line": line}
            yield {"path": shown, **found, "snippet": snippet}

    def _content(self, path: str) -> str | None:
        try:
            with open(path, "rb") as file:
                opening = file.read(4096)
                if b"\0" in opening:
                    if opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                        self._reasons.add("encoding")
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
