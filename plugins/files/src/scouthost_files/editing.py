"""One exact, counted edit. It works on bytes, so whatever it does not match stays as it is."""

import hashlib
import re
from pathlib import Path
from typing import Any, Literal, NamedTuple

from scouthost import Context, ParameterError
from scouthost_files.lookalikes import describe_lookalike
from scouthost_files.text_forms import encoded, encoding_of

MAX_FILE_SIZE = 256 * 1024 * 1024


class Edit(NamedTuple):
    operation: Literal["replace", "insert", "delete"]
    selector: str
    replacement: str

    @property
    def _converts_line_ends(self) -> bool:
        return "\r" in self.selector and self.selector.replace("\r", "") == self.replacement

    def for_content(self, content: bytes) -> tuple[bytes, bytes]:
        """Return the bytes to find in a file, and those to put in their place."""
        try:
            old, new = (text.encode(errors="surrogateescape") for text in (self.selector, self.replacement))
        except UnicodeEncodeError:
            raise ParameterError("selector or replacement is not valid Unicode. Send it again whole.") from None
        if 0 < content.count(b"\r\n") == content.count(b"\n") and not self._converts_line_ends:
            old, new = (re.sub(rb"(?<!\r)\n", b"\r\n", text) for text in (old, new))
        return old, {"replace": new, "insert": old + new, "delete": b""}[self.operation]


def edit_file(context: Context, path: Path, edit: Edit, expected: int, expected_hash: str | None) -> dict[str, Any]:
    shown = context.host.access.relative(path)
    if not edit.selector:
        raise ParameterError("selector is empty. Give the exact text to find.")
    if expected < 0:
        raise ParameterError("expect_matches cannot be negative. Give the number of matches that there should be.")
    with context.change(f"edit {shown}") as change:
        before = _content(path, shown)
        content = _without_utf16(before, shown)
        old, new = edit.for_content(content)
        _check_encoding(content, new, shown)
        actual_hash = hashlib.sha256(before).hexdigest()
        is_stale = bool(expected_hash) and str(expected_hash).lower() != actual_hash
        matches = 0 if is_stale else content.count(old)
        verification: dict[str, Any]
        if is_stale:
            verification = {"changed": False, "reason": "hash_mismatch"}
            context.mark_failed(f"{shown} has changed since that hash was taken. Read it again, then repeat the edit.")
        elif matches != expected:
            verification = {"changed": False, "reason": "match_count_mismatch"}
            context.mark_failed(f"{shown} is unchanged: {_count_advice(content, old, matches, expected)}")
        elif matches == 1 and _depends_on_which_match(content, old, new):
            verification = {"changed": False, "reason": "ambiguous_match"}
            context.mark_failed(
                f"{shown} is unchanged: the selector fits at places that overlap, and the result depends on which "
                "is meant. Lengthen it with the text before or after."
            )
        else:
            after = content.replace(old, new)
            if (encoding := encoding_of(before)) != "utf-8":
                after = encoded(after.decode(errors="surrogateescape"), encoding)
            change.write(path, after)
            sizes = {"bytes_before": len(before), "bytes_after": len(after)}
            verification = {"changed": after != before, "hash": hashlib.sha256(after).hexdigest(), **sizes}
    return {
        "status": "precondition_failed" if "reason" in verification else "updated",
        "resolved_path": str(path.resolve()),
        "existence": True,
        "matches": matches,
        "precondition": {"expected_matches": expected, "expected_hash": expected_hash, "actual_hash": actual_hash},
        "verification": verification,
    }


def _depends_on_which_match(content: bytes, old: bytes, new: bytes) -> bool:
    """Return whether the first and the last place of a selector give different files. Overlapping ones count as one."""
    return content.find(old) != content.rfind(old) and content.replace(old, new) != new.join(content.rsplit(old, 1))


def _content(path: Path, shown: str) -> bytes:
    if not path.is_file():
        raise ParameterError(f"{shown} does not exist. Create it with write.")
    if path.stat().st_size > MAX_FILE_SIZE:
        raise ParameterError(f"{shown} is over {MAX_FILE_SIZE >> 20} MiB. Edit it with a command, such as sed.")
    return path.read_bytes()


def _without_utf16(stored: bytes, shown: str) -> bytes:
    """Return UTF-16 as UTF-8, in which a selector's bytes can be looked for, and anything else as it is."""
    if (encoding := encoding_of(stored)) == "utf-8":
        return stored
    try:
        return stored.decode(encoding).encode()
    except UnicodeDecodeError:
        raise ParameterError(f"{shown} starts as UTF-16 text, but is damaged. Convert it to UTF-8 first.") from None


def _check_encoding(content: bytes, new: bytes, shown: str) -> None:
    """UTF-8 put into a file of another encoding would leave it readable in neither."""
    if not new.isascii() and _is_utf8(new) and not _is_utf8(content):
        raise ParameterError(f"{shown} is not UTF-8, so only ASCII text can be added to it. Convert it to UTF-8 first.")


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _count_advice(content: bytes, old: bytes, matches: int, expected: int) -> str:
    if not matches and old.replace(b"\r\n", b"\n") in content.replace(b"\r\n", b"\n"):
        return "the selector occurs only with other line ends; the file mixes LF and CRLF. Match a single line."
    if not matches:
        if difference := describe_lookalike(content.decode(errors="replace"), old.decode(errors="replace")):
            return f"the selector does not occur, but {difference}. Use the file's character, or select around it."
        return "the selector does not occur. Read the file, and copy the text exactly, white space included."
    lines, line = [], 1
    for piece in content.split(old, 10)[:-1]:
        lines.append(line := line + piece.count(b"\n"))
        line += old.count(b"\n")
    return (
        f"expected {expected} matches, found {matches} (lines {', '.join(map(str, lines))}{', ...' * (matches > 10)}). "
        "Lengthen the selector, or change expect_matches."
    )
