"""A query, and the lines of a text that match it."""

import time
import unicodedata
from collections.abc import Iterator

import regex

from scouthost import ParameterError

MAX_QUERY = 1000  # preparing a longer one can take `regex` minutes
_SECONDS_A_FILE = 5
_STRETCH = 2000
_SNIPPET = 240


def compile_query(query: str, is_regex: bool, ignore_case: bool) -> regex.Pattern[str]:
    if not query:
        raise ParameterError("query is empty. Give the text to find; list_directory lists files.")
    if len(query) > MAX_QUERY:
        raise ParameterError(f"query is over {MAX_QUERY:,} characters long. Search for a part of it.")
    query = query.replace("\r\n", "\n")  # as in the text that is searched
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


def matching_lines(pattern: regex.Pattern[str], text: str) -> Iterator[tuple[int, str]]:
    """The number and a snippet of each line in which a match starts."""
    number, counted = 1, 0
    for start in _Scan(pattern, text).starts():
        begin, end = text.rfind("\n", 0, start) + 1, _line_end(text, start)
        number, counted = number + text.count("\n", counted, begin), begin
        left = max(begin, min(start - _SNIPPET // 3, end - _SNIPPET))
        right = min(end, left + _SNIPPET)
        yield number, "..." * (left > begin) + text[left:right] + "..." * (right < end)


class _Scan:
    """Unless the query names a line break or the text's end, a match lies within one line.

    A call for each line would be a hundred times slower than one for the text. But in one call, `[^#]*` runs on to the
    text's end from every line, which takes quadratic time. So each call gets a short stretch of whole lines.
    """

    def __init__(self, pattern: regex.Pattern[str], text: str) -> None:
        self._pattern = pattern
        self._text = text
        self._spans_lines = any(each in pattern.pattern for each in ("\n", r"\n", r"\Z", r"\z"))
        self._seconds_left: float = _SECONDS_A_FILE

    def starts(self) -> Iterator[int]:
        """Where the first match of each line starts."""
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
