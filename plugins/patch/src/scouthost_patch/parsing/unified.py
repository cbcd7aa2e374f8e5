"""Unified and git diffs. A hunk's lines decide where it ends; its counts only settle what the lines leave open."""

import re

from scouthost_patch.model import FilePatch, Hunk, Numbers, Refusal, quoted
from scouthost_patch.parsing.headers import GIT_FIELD, read_git_header, read_name
from scouthost_patch.parsing.hunks import (
    FENCE,
    check_is_prose,
    check_starts_no_other_patch,
    is_blank,
    is_hunk_line,
    read_hunk,
    read_numbers,
    without_closing_blanks,
)

# Prose may speak of `a << b`, so a heredoc needs a command that takes a patch, or no command.
_HEREDOC = re.compile(
    r"""(?:(?=.*\b(?:apply_?patch|patch|git|cat)\b).*)?<<-? ?['"]?([A-Z_]{2,})['"]?(?: *[|>].*)? *$"""
)
_BULLET = re.compile(r"- \S")
_NOT_TEXT = ("Binary files ", "GIT binary patch", "diff --cc ", "diff --combined ", "@@@ ")
_BETWEEN_FILES = ("diff -", "Index: ", "Only in ", *_NOT_TEXT)
_EMPTY_BLOBS = ("e69de29", "473a0f4")


def starts_file(lines: list[str], at: int) -> bool:
    return lines[at].startswith("diff --git ") or _has_names(lines, at)


def parse_unified(lines: list[str], *, is_closed: bool = False) -> list[FilePatch]:
    """Read every file's diff. `is_closed` tells that a marker after the lines shows them to be whole."""
    return _Reader(lines).read(is_closed)


def _has_names(lines: list[str], at: int) -> bool:
    return at + 1 < len(lines) and lines[at].startswith("--- ") and lines[at + 1].startswith("+++ ")


class _Reader:
    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._at = 0
        self._patches: list[FilePatch] = []
        self._closers: list[str] = []  # of the fences and heredocs that are open
        self._last_hunk_end = 0
        self._half_header = ""  # a line since the last file's header that names another file
        self._text_end = len(without_closing_blanks(lines))

    def read(self, is_closed: bool) -> list[FilePatch]:
        while self._at < len(self._lines):
            if starts_file(self._lines, self._at):
                self._read_file()
            elif self._line.startswith(_NOT_TEXT):
                raise Refusal("unsupported", f"{quoted(self._line)} is part of a binary or merge diff. Use git for it.")
            elif self._line.startswith("@@") and self._patches:
                self._read_hunk()
            else:
                self._pass_over_line()
        if self._closers:
            raise Refusal("cut off", f"the patch stops before its closing {self._closers[-1]}. Send it again whole.")
        for patch in self._patches:
            _check_has_changes(patch)
        if not is_closed and self._patches and self._last_hunk_end >= self._text_end:
            self._mark_open_end()
        return self._patches

    @property
    def _line(self) -> str:
        return self._lines[self._at] if self._at < len(self._lines) else ""

    def _read_file(self) -> None:
        header, fields, names = self._line, {}, None
        self._half_header = ""
        if is_git := header.startswith("diff --git "):
            self._at += 1
            while field := GIT_FIELD.match(self._line):
                fields[field[1]] = field[2]
                self._at += 1
        if _has_names(self._lines, self._at):
            names = read_name(self._line), read_name(self._lines[self._at + 1])
            self._at += 2
        patch = FilePatch("unified", *names) if names and not is_git else read_git_header(header, fields, names)
        if not patch.name:
            raise Refusal("malformed", f"the header {quoted(header)} names no file. Give the path.")
        self._patches.append(patch)
        if names:
            while self._at < len(self._lines) and is_blank(self._line):
                self._at += 1
            if not self._line.startswith("@@@ "):
                self._read_hunk()

    def _read_hunk(self) -> None:
        if self._half_header:
            raise Refusal(
                "malformed", f"a hunk follows {quoted(self._half_header)}. Name its file in a `---` and a `+++` line."
            )
        headers = []
        while self._line.startswith("@@"):
            headers.append(self._line)
            self._at += 1
        numbers = read_numbers(headers[0]) if headers else None
        counted_end = self._counted_end(numbers) if numbers else None
        end = self._hunk_end(counted_end)
        if counted_end is not None and not any(map(str.strip, self._lines[counted_end:end])):
            end = min(end, counted_end)
        hunk = read_hunk(headers, self._lines[self._at : end])
        if not hunk.lines:
            raise Refusal("cut off", f"a header of {self._patches[-1].name} has no lines below it. Send them too.")
        self._check_no_sign_is_lost(hunk, end)
        self._patches[-1].hunks.append(hunk)
        self._at = self._last_hunk_end = end

    def _check_no_sign_is_lost(self, hunk: Hunk, end: int) -> None:
        """Text below added lines is no prose if the counts claim it as added too."""
        line = self._lines[end] if end < len(self._lines) else ""
        if hunk.lines[-1].tag != "+" or is_hunk_line(line) or self._is_boundary(line):
            return
        old, new = hunk.shortfall
        blanks = end - self._at - len(hunk.lines)
        if new - old > blanks:
            raise Refusal(
                "malformed",
                f"line {end + 1} of the patch, {quoted(line)}, has no `+`, but its hunk counts more added "
                "lines. Start each added line with `+`, or correct the counts.",
            )

    def _is_boundary(self, line: str) -> bool:
        return line.startswith(("@@", *_BETWEEN_FILES)) or self._closes(line) or bool(FENCE.match(line))

    def _hunk_end(self, counted_end: int | None) -> int:
        lines = self._lines
        for at in range(self._at, len(lines)):
            line = lines[at]
            is_counted = counted_end is not None and at < counted_end
            is_past_count = counted_end is not None and at >= counted_end
            if self._is_boundary(line):
                return at
            is_half_header = line.startswith("+++ ") and at + 1 < len(lines) and lines[at + 1].startswith("@@")
            if is_half_header and not is_counted and (is_past_count or line.startswith("+++ b/")):
                return at
            if _has_names(lines, at) and self._is_next_file(at, is_counted, is_past_count):
                return at
            if not is_hunk_line(line) and (is_past_count or self._starts_prose(at)):
                return at
            # Editors and mail programs strip the space from a signature's `-- `.
            is_signature = line in ("-- ", "--") and at + 1 < len(lines) and not is_hunk_line(lines[at + 1])
            if is_past_count and is_signature:
                return at
        return len(lines)

    def _counted_end(self, numbers: Numbers) -> int | None:
        """Return where the counts end the hunk, if the lines can meet them."""
        old, new, at = numbers.old_count, numbers.new_count, self._at
        while old > 0 or new > 0:
            if at == len(self._lines) or not is_hunk_line(self._lines[at]):
                return None
            tag = self._lines[at][:1]
            old -= tag not in ("+", "\\")
            new -= tag not in ("-", "\\")
            at += 1
        return at if old == new == 0 else None

    def _is_next_file(self, at: int, is_counted: bool, is_past_count: bool) -> bool:
        """Return whether `--- x` and `+++ y` are headers, rather than the line `-- x` being replaced by `++ y`."""
        if is_counted and self._patches[-1].dialect == "git":
            return False
        old, new = read_name(self._lines[at]), read_name(self._lines[at + 1])
        is_one_file = old is None or new is None or old.rpartition("/")[2] == new.rpartition("/")[2]
        precedes_hunk = at + 2 < len(self._lines) and self._lines[at + 2].startswith("@@")
        if is_counted:
            return is_one_file and precedes_hunk
        return is_one_file or precedes_hunk or is_past_count

    def _starts_prose(self, at: int) -> bool:
        """Return whether a line without a sign starts prose, rather than being context that lost its space."""
        if not is_blank(self._lines[at - 1]):
            return False
        for following in range(at + 1, len(self._lines)):
            line = self._lines[following]
            if is_blank(line) or line.startswith("@@") or starts_file(self._lines, following):
                break
            if line.startswith(("+", "-")) and not _BULLET.match(line):
                return False
        return True

    def _closes(self, line: str) -> bool:
        return bool(self._closers) and line.rstrip() == self._closers[-1]

    def _pass_over_line(self) -> None:
        line = self._line
        if self._closes(line):
            self._closers.pop()
        elif opener := FENCE.match(line) or _HEREDOC.match(line):
            # A lone fence at the very end closes one that was not sent along.
            if self._at < self._text_end - 1:
                self._closers.append(opener[1])
        elif self._patches or line.startswith("@@"):
            if self._at == len(self._lines) - 1 and line.startswith(("diff", "--- ")):
                raise Refusal("cut off", f"the patch stops in the header {quoted(line)}. Send it again whole.")
            check_is_prose(line, self._at, is_fenced=bool(self._closers))
            if line.startswith(("diff -", "Index: ", "--- ")):
                self._half_header = line
        else:
            check_starts_no_other_patch(line, self._at)
        self._at += 1

    def _mark_open_end(self) -> None:
        patch = self._patches[-1]
        hunk = patch.hunks[-1]
        hunk.ends_text = True
        stops_in_header = self._lines[-1].startswith("--- ") and hunk.numbers and len(hunk.old) > hunk.numbers.old_count
        if stops_in_header:
            raise Refusal(
                "cut off",
                f"the patch stops at {quoted(self._lines[-1])}, with no newline, and its last hunk of {patch.name} "
                "does not have the lines that its `@@` counts. Send it again whole.",
            )


def _check_has_changes(patch: FilePatch) -> None:
    """Git writes a header alone only for a move, a change of mode, or an empty file."""
    if patch.hunks:
        return
    if patch.old and patch.new:
        is_whole = patch.blobs is None and (patch.transfer is not None or patch.mode is not None)
    else:
        is_whole = patch.blobs is None or patch.new is None or patch.blobs[1].startswith(_EMPTY_BLOBS)
    if not is_whole:
        raise Refusal("cut off", f"{patch.name} has a header but no hunk of text. Send the patch again whole.")
