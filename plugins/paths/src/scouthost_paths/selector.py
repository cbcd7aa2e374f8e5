"""The part of a text that `path_edit` replaces."""

from __future__ import annotations

import re
from typing import Literal

import attrs

from scouthost import ParameterError

_REGEXP_SECONDS = 5


@attrs.frozen(eq=False, repr=False)
class Selector:
    """Lines or characters from `start` up to `end`, both counted from 0; or the first match of a pattern."""

    type: Literal["lines", "chars", "regexp"]
    start: int | None = None
    end: int | None = None
    pattern: str | None = None

    def replace(self, text: str, replacement: str) -> str:
        if self.type == "regexp":
            return self._replace_match(text, replacement)
        if self.type == "chars":
            start, end = self._span(len(text))
            return text[:start] + replacement + text[end:]
        return self._replace_lines(text, replacement)

    def _span(self, length: int) -> tuple[int, int]:
        if self.start is None or self.end is None:
            raise ParameterError(f"A {self.type} selector needs start and end: counted from 0, with end left out.")
        if not 0 <= self.start <= min(self.end, length):
            raise ParameterError(
                f"The selector's start ({self.start}) must lie between 0 and both its end ({self.end}) and the number "
                f"of {self.type} ({length})."
            )
        return self.start, min(self.end, length)

    def _replace_lines(self, text: str, replacement: str) -> str:
        # Only \n ends a line, as in every other tool; str.splitlines would also cut at form feeds and the like.
        lines = re.findall(r"[^\n]*\n|[^\n]+", text)
        start, end = self._span(len(lines))
        newline = "\r\n" if lines and lines[0].endswith("\r\n") else "\n"
        is_open = bool(lines) and not text.endswith("\n")
        if is_open:
            lines[-1] += newline
        body = re.sub(r"\r?\n", newline, replacement.rstrip("\r\n")) + newline if replacement else ""
        edited = "".join([*lines[:start], body, *lines[end:]])
        return edited.removesuffix(newline) if is_open else edited

    def _replace_match(self, text: str, replacement: str) -> str:
        import regex  # unlike `re`, it can give up on a pattern that would never finish

        if not self.pattern or len(self.pattern) > 1000:
            raise ParameterError("A regexp selector needs a pattern, of at most 1,000 characters.")

        def expand(match: regex.Match[str]) -> str:
            # Only groups: any other backslash is the code's own, as in print("a\n").
            return re.sub(r"\\(?:[1-9]|g<\w+>)", lambda group: match.expand(group[0]), replacement)

        # `.` and `$` know only \n as the end of a line.
        is_crlf = 0 < text.count("\r\n") == text.count("\n") and not re.search(r"\r|\\r", self.pattern)
        plain = text.replace("\r\n", "\n") if is_crlf else text
        try:
            edited = regex.sub(self.pattern, expand, plain, count=1, flags=regex.MULTILINE, timeout=_REGEXP_SECONDS)
        except (regex.error, IndexError) as error:
            raise ParameterError(f"The pattern or its replacement is not valid: {error}. Escape it with \\.") from None
        except TimeoutError:
            raise ParameterError(
                f"The pattern took over {_REGEXP_SECONDS} s. Use one with no nested repeats."
            ) from None
        return re.sub(r"\r?\n", "\r\n", edited) if is_crlf else edited
