"""A query, and the lines of a text that match it."""

import time
import unicodedata
from collections.abc import Iterator

import regex

from scouthost import ParameterError
from scouthost_files.lookalikes import OTHER_SPACES

MAX_FILE_SIZE = 8 * 1024 * 1024
MAX_QUERY = 1000  # preparing a longer one can take `regex` minutes
_SECONDS_A_FILE = 5
_STRETCH = 2000
SNIPPET = 240
# Line ends, the text's ends, flags, `\<`, `{,3}`, and sets within sets. Whatever else differs, ripgrep refuses.
_READ_OTHERWISE_BY_RIPGREP = regex.compile(
    r"[\0\r\n]|\\[<>nrxuUzZABpP]|\\b\{|\{[, ]|\(\?(?![:P<]|i\))|\[\^?\]?(?:\\.|[^]\\])*?(?:\[|&&|--|~~)"
)
_ATOM = regex.compile(r"(?P<broad>\.|\\[DSW]|\[\^\]?(?:\\.|[^]\\])*\])|\\.|\[\]?(?:\\.|[^]\\])*\]")


class Query:
    """The text or regular expression to find."""

    def __init__(self, text: str, is_regex: bool, ignore_case: bool) -> None:
        if not text:
            raise ParameterError("query is empty. Give the text to find; list_directory lists files.")
        if len(text) > MAX_QUERY:
            raise ParameterError(f"query is over {MAX_QUERY:,} characters long. Search for a part of it.")
        self.text = text.replace("\r\n", "\n")  # as in the text that is searched
        self.is_regex = is_regex
        self.ignore_case = ignore_case
        flags = regex.M | (regex.I if ignore_case else 0)
        try:
            self._pattern = regex.compile(self.text if is_regex else _expression_for(self.text), flags)
        except (regex.error, RecursionError) as error:
            raise ParameterError(
                f"query is not a regular expression: {error}. Leave out regex to find it as text."
            ) from None

    def sieve(self) -> str | None:
        """Return an expression for ripgrep that some line of each matching file matches, or None if there is none."""
        if not self.is_regex:
            expression = _expression_for(max(regex.split("[\r\n\0]", self.text), key=len))
        elif _READ_OTHERWISE_BY_RIPGREP.search(self.text):
            return None
        else:
            expression = _ATOM.sub(_or_stray_bytes, self.text)
        # A file in another encoding may hold the text in other bytes, which the result must say.
        if not self.text.isascii():
            expression += "|\ufffd"
        # Only ASCII reaches a program unchanged in every locale.
        return regex.sub(r"\\[\0-\x7f]|\\?([^\0-\x7f])", _by_its_code, expression)

    def matching_lines(self, text: str) -> Iterator[tuple[int, str]]:
        """Yield the number and a snippet of each line in which a match starts."""
        number, counted = 1, 0
        for start in _Scan(self._pattern, text).starts():
            begin, end = text.rfind("\n", 0, start) + 1, _line_end(text, start)
            number, counted = number + text.count("\n", counted, begin), begin
            left = max(begin, min(start - SNIPPET // 3, end - SNIPPET))
            right = min(end, left + SNIPPET)
            yield number, "..." * (left > begin) + text[left:right] + "..." * (right < end)


def _by_its_code(found: regex.Match[str]) -> str:
    return rf"\x{{{ord(found[1]):x}}}" if found[1] else found[0]


def _or_stray_bytes(atom: regex.Match[str]) -> str:
    """Let `.` and its kin match bytes that are not UTF-8. They do for us, as U+FFFD, but not for ripgrep."""
    return rf"(?:{atom[0]}|(?-u:[\x80-\xff]{{1,3}}))" if atom["broad"] else atom[0]


def _expression_for(text: str) -> str:
    """Return an expression, for `regex` and ripgrep alike, that matches a text and what looks the same."""
    # An accented letter is one character in most files, and two in many from macOS.
    forms = dict.fromkeys([text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)])
    escaped = [regex.sub(r"[][\\.+*?()|{}^$]", r"\\\g<0>", form) for form in forms]
    return "|".join(escaped).replace(" ", f"[ {OTHER_SPACES}]")


class _Scan:
    """Unless the query names a line break or the text's end, a match lies within one line.

    A call for each line would be a hundred times slower than one for the text. But in one call, `[^#]*` runs on to the
    text's end from every line, which takes quadratic time. So each call gets a short stretch of whole lines.
    """

    def __init__(self, pattern: regex.Pattern[str], text: str) -> None:
        self._pattern = pattern
        self._text = text
        self._spans_lines = any(ending in pattern.pattern for ending in ("\n", r"\n", r"\Z", r"\z"))
        self._seconds_left: float = _SECONDS_A_FILE

    def starts(self) -> Iterator[int]:
        """Yield where the first match of each line starts."""
        text, position = self._text, 0
        while position < len(text):
            stop = len(text) if self._spans_lines else _line_end(text, position + _STRETCH)
            match = self._search(position, stop)
            if match is None:
                position = stop + 1
                continue
            if match.start() == len(text) and text.endswith("\n"):
                return
            end = _line_end(text, match.start())
            if match.end() > end and not self._spans_lines:
                match = self._search(text.rfind("\n", 0, match.start()) + 1, end)
            if match:
                yield match.start()
            position = end + 1

    def _search(self, start: int, end: int) -> regex.Match[str] | None:
        began = time.thread_time()
        try:
            return self._pattern.search(self._text, start, end, timeout=max(self._seconds_left, 0))
        except TimeoutError:
            raise ParameterError(f"query took over {_SECONDS_A_FILE} s on one file. Avoid nested repeats.") from None
        finally:
            self._seconds_left -= time.thread_time() - began


def _line_end(text: str, position: int) -> int:
    newline = text.find("\n", position)
    return len(text) if newline < 0 else newline
