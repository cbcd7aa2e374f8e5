"""A project's secrets, and the one way in which they are taken out of text."""

from __future__ import annotations

import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote, unquote

from scouthost_secrets import judging
from scouthost_secrets.env_files import env_variables
from scouthost_secrets.urls import credentials_in

if TYPE_CHECKING:
    from scouthost import Context, Host

Span = tuple[int, int]

# A shorter secret counts only where it stands alone, so that `wolf` is not taken out of `wolfram`.
_SHORTEST_INSIDE_WORDS = 12
_SHORTEST_LINE = 16
_WORD_CHARACTER = re.compile(r"\w")
_ESCAPE_AT_END = re.compile(r"(?:\\[nrt]|%[0-9A-F]{2}|\x1b\[[\d;]*m)\Z")
_NAMES_OF_NAMES = ("USER", "NAME", "_DB", "DATABASE")
_VARIABLE_WITH_KEY = re.compile(r".+(?:_KEY|_TOKEN|_SECRET|PASSWORD)")


class Secrets:
    """The secrets in the project's `.env` files and in the environment, and the credentials in any URL.

    Args:
        host: Of the project.
        keys: Further values that are known to be secret.
    """

    MARK = "[key removed]"
    """What stands in the place of a secret."""

    def __init__(self, host: Host, keys: Iterable[str] = ()) -> None:
        self._root = host.root
        self._keys = {key for key in keys if not judging.is_placeholder(key)}
        self._values = set(self._keys)
        self._assignments: dict[tuple[str, str], re.Pattern[str]] = {}
        for name, value in os.environ.items():
            if _VARIABLE_WITH_KEY.fullmatch(name) and not judging.is_placeholder(value) and not self._is_path(value):
                self._values |= _spellings(value.strip())
        self.reread()

    @classmethod
    def kept_from(cls, context: Context) -> Self:
        """Return the secrets, which from now on are also kept out of this job's record, whatever its inputs hold."""
        secrets = cls(context.host)
        context.conceal(secrets.redact)
        return secrets

    def reread(self) -> None:
        """Add what the `.env` files hold by now. What they held before stays secret."""
        values, assignments = set(self._values), dict(self._assignments)
        variables = list(env_variables(self._root))
        # A development database often has the project's name as its own name, as its user's and as its password.
        common_words = {self._root.name} | {value for name, value in variables if name.endswith(_NAMES_OF_NAMES)}
        for name, value in variables:
            if credentials := list(credentials_in(value)):
                # The rest of such a URL is no secret, but its password is one wherever else it turns up.
                for password in (form for found in credentials for form in (found.secret, unquote(found.secret))):
                    is_common = password in common_words or value.count(password) > 1
                    if judging.is_secret_anywhere("PASSWORD", password) and not (is_common and password.isalpha()):
                        values |= _spellings(password)
            elif self._is_path(value) and not judging.names_password(name):
                continue
            elif judging.is_secret_anywhere(name, value) and not (value in common_words and value.isalpha()):
                values |= _spellings(value)
            elif judging.is_secret_beside_name(name, value):
                assignments[name, value] = _assignment(name, value)
        self._values, self._assignments = values, assignments

    def redact(self, text: str) -> str:
        """Return the text with `MARK` in the place of each secret."""
        spans = list(_occurrences(text, self._values))
        spans += ((found.start, found.end) for found in credentials_in(text))
        for (name, value), pattern in self._assignments.items():
            if name in text and value in text:
                spans += (match.span(1) for match in pattern.finditer(text))
        return self._replaced(text, spans)

    def redact_keys(self, text: str) -> str:
        """Return a text without the given `keys`. Unlike `redact`, this looks for no other secret."""
        return self._replaced(text, _occurrences(text, self._keys))

    def redact_data(self, data: Any) -> Any:
        """Return JSON data with each of its keys and values redacted. A number that is a secret becomes text."""
        if isinstance(data, dict):
            return {self.redact(key): self.redact_data(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self.redact_data(value) for value in data]
        if isinstance(data, str):
            return self.redact(data)
        return self.MARK if isinstance(data, int) and str(data) in self._values else data

    def _replaced(self, text: str, spans: Iterable[Span]) -> str:
        """Replace all spans at once: done one by one, a short secret could hide the longer one that holds it."""
        parts: list[str] = []
        done = 0
        for start, end in sorted(spans):
            if self._is_in_mark(text, start, end):
                continue
            if start >= done:
                parts += (text[done:start], self.MARK)
            done = max(done, end)
        return "".join([*parts, text[done:]])

    def _is_in_mark(self, text: str, start: int, end: int) -> bool:
        """Return whether a span is part of a mark, so that redacting a text twice changes nothing more."""
        return text.find(self.MARK, max(end - len(self.MARK), 0), start + len(self.MARK)) >= 0

    def _is_path(self, value: str) -> bool:
        """Return whether a value names a file, which tools must be able to show and to be given."""
        return os.path.exists(os.path.join(self._root, value.replace("~/", os.path.expanduser("~/"), 1)))


def _spellings(value: str) -> set[str]:
    """Return a value as it is, as JSON and URLs write it, and line by line, since tools show parts of files."""
    forms = {value, quote(value, safe="", errors="replace")}
    forms |= {unicodedata.normalize("NFC", value), unicodedata.normalize("NFD", value)}
    forms |= {json.dumps(value, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)}
    lines = (line.strip() for line in value.splitlines())
    forms |= {line for line in lines if len(line) >= _SHORTEST_LINE and not line.startswith("-----")}
    return forms - {""}


def _assignment(name: str, value: str) -> re.Pattern[str]:
    """Return a pattern for `NAME=value`, `NAME: value` and their quoted forms, with the value as its group."""
    quotes = r"""(?:\\*+["'])?"""
    return re.compile(rf"{re.escape(name)}{quotes}[ \t]*+[=:][ \t]*+{quotes}({re.escape(value)})(?!\w)")


def _occurrences(text: str, values: Iterable[str]) -> Iterator[Span]:
    for value in values:
        start = text.find(value)
        while start >= 0:
            end = start + len(value)
            if len(value) >= _SHORTEST_INSIDE_WORDS or not value.isalnum() or _stands_alone(text, start, end):
                yield start, end
            start = text.find(value, end)


def _stands_alone(text: str, start: int, end: int) -> bool:
    value, before, after = text[start:end], text[max(start - 12, 0) : start], text[end : end + 1]
    if len(value) >= 6 and not value.isalpha() and not value.isdecimal():
        return True  # letters mixed with digits are no part of a word or a number, as in `mysql -phunter2`
    if value.isdecimal() and re.search(r"\d\.\Z", before):
        return False
    starts_word = not _WORD_CHARACTER.match(before[-1:]) or _ESCAPE_AT_END.search(before) is not None
    return starts_word and not _WORD_CHARACTER.match(after)
