"""Searching files or their names, and telling what was left out."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from scouthost import Context, ParameterError, name_some
from scouthost_files.search.globs import Glob
from scouthost_files.search.matching import MAX_FILE_SIZE, SNIPPET, Query
from scouthost_files.search.ripgrep import survey
from scouthost_files.search.walking import Entry, Scope, walk
from scouthost_files.text_forms import OPENING, encoding_of, is_binary

MAX_CONTEXT_LINES = 50
_IGNORED_NAMED = 5
_CURES = {
    "max_results": "raise max_results (0 for all) or narrow the search",
    "max_files": "raise max_files or narrow path",
    "oversize": f"files over {MAX_FILE_SIZE >> 20} MiB were not searched",
    "denied_read": "some paths may not be read",
    "encoding": "files that are not UTF-8 could not be searched for this text",
}


class Wanted(NamedTuple):
    """What the result is to hold, in the terms of the task `search`."""

    filenames_only: bool
    context_lines: int
    max_results: int
    max_files: int


class Search:
    """One search, which stops as soon as it knows that there is more than it may return."""

    def __init__(self, context: Context, scope: Scope, query: Query, wanted: Wanted) -> None:
        if min(wanted.max_results, wanted.max_files) < 0:
            raise ParameterError("max_results and max_files cannot be negative. Pass 0 for no limit.")
        if not 0 <= wanted.context_lines <= MAX_CONTEXT_LINES:
            raise ParameterError(f"context_lines must be from 0 to {MAX_CONTEXT_LINES}. For more, use read.")
        self._context = context
        self._scope = scope
        self._query = query
        self._wanted = wanted
        self._wildcard = None
        if wanted.filenames_only and not query.is_regex and any(sign in query.text for sign in "*?{"):
            self._wildcard = Glob(query.text, str(scope.top), str(context.root), ignore_case=query.ignore_case)
        self._counts: Counter[str] = Counter()
        self._reasons: set[str] = set()
        self._ignored: list[str] = []

    def run(self) -> dict[str, Any]:
        matches: list[dict[str, Any]] = []
        for match in self._matches(self._entries()):
            if self._wanted.max_results and len(matches) == self._wanted.max_results:
                self._reasons.add("max_results")
                break
            matches.append(match)
        counts, reasons = self._counts, sorted(self._reasons)
        result = {
            "matches": matches,
            "match_count": len(matches),
            "scanned_files": counts["file"],
            "skipped_directories": counts["skipped_directory"] + counts["ignored_directory"],
            "skipped_files": counts["skipped_file"] + counts["ignored_file"] + counts["denied"],
            "truncated": bool(reasons),
            "truncated_reasons": reasons,
        }
        if reasons:
            result["note"] = f"Incomplete: {'; '.join(_CURES[reason] for reason in reasons)}."
        if ignored := self._describe_ignored():
            result["ignored"] = ignored
        return result

    def _entries(self) -> Iterable[Entry]:
        query = None if self._wanted.filenames_only else self._query
        if surveyed := survey(self._context, self._scope, query, self._wanted.max_files):
            self._counts["file"] = surveyed.cleared
            return surveyed.entries
        return walk(self._scope)

    def _matches(self, entries: Iterable[Entry]) -> Iterator[dict[str, Any]]:
        for path, kind in entries:
            self._context.check_cancelled()
            if kind not in ("file", "cleared"):
                self._note_left_out(path, kind)
            elif self._wanted.max_files and self._counts["file"] == self._wanted.max_files:
                self._reasons.add("max_files")
                return
            elif kind == "cleared":
                self._counts["file"] += 1
            elif self._wanted.filenames_only:
                yield from self._matches_in_name(path)
            else:
                yield from self._matches_in_content(path)

    def _note_left_out(self, path: str, kind: str) -> None:
        self._counts[kind] += 1
        if kind == "denied":
            self._reasons.add("denied_read")
        elif kind == "ignored_file":
            self._ignored.append(path)
        elif kind == "ignored_directory":
            self._ignored.append(f"{path}/")

    def _describe_ignored(self) -> str | None:
        access, top = self._scope.access, f"{self._scope.top}/"
        # The host's own records are ignored in every project, and are worth a word only in a search of them.
        own = tuple(f"{folder.path}/" for folder in access.protected if not top.startswith(f"{folder.path}/"))
        paths = [path for path in self._ignored if not path.startswith(own)]
        if not paths:
            return None
        # Hidden ones are mostly caches, so they come last.
        paths.sort(key=lambda path: ("/." in path[len(top) - 1 :], path.rstrip("/").count("/"), path))
        named = name_some(map(access.relative, paths), _IGNORED_NAMED)
        return f"Not searched, as ignored (see .gitignore): {named}. Pass include_ignored to search them."

    def _matches_in_name(self, path: str) -> Iterator[dict[str, Any]]:
        self._counts["file"] += 1
        shown = self._scope.access.relative(path)
        # A name such as `[id].tsx` holds the signs of a wildcard itself.
        if (self._wildcard and self._wildcard.matches(path)) or any(self._query.matching_lines(shown)):
            yield {"path": shown, "kind": "filename", "line": None, "snippet": shown}

    def _matches_in_content(self, path: str) -> Iterator[dict[str, Any]]:
        if (text := self._content(path)) is None:
            self._counts["skipped_file"] += 1
            return
        self._counts["file"] += 1
        reach = self._wanted.context_lines
        lines: list[str] = []
        for number, snippet in self._query.matching_lines(text):
            match: dict[str, Any] = {"path": self._scope.access.relative(path), "kind": "content", "line": number}
            match["snippet"] = snippet
            if reach:
                lines = lines or text.removesuffix("\n").split("\n")
                match["before"] = [_shortened(line) for line in lines[max(number - 1 - reach, 0) : number - 1]]
                match["after"] = [_shortened(line) for line in lines[number : number + reach]]
            yield match

    def _content(self, path: str) -> str | None:
        try:
            with open(path, "rb") as file:
                opening = file.read(OPENING)
                if is_binary(opening):
                    return None
                if os.fstat(file.fileno()).st_size > MAX_FILE_SIZE:
                    self._reasons.add("oversize")
                    return None
                text = (opening + file.read()).decode(encoding_of(opening), errors="replace").removeprefix("\ufeff")
        except OSError:
            self._reasons.add("denied_read")
            return None
        if not self._query.text.isascii() and "\ufffd" in text:
            self._reasons.add("encoding")
        return text.replace("\r\n", "\n")


def _shortened(line: str) -> str:
    return line if len(line) <= SNIPPET else f"{line[:SNIPPET]}..."
