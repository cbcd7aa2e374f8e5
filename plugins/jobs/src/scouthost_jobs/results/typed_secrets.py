"""Secrets that were typed into a command or a script, and that no `.env` file therefore tells of.

A step from which something was taken cannot be rerun, so only what is named as a secret and looks like one counts.
"""

import re
from typing import Any

from scouthost_secrets import Secrets

_PASSWORD = r"password|passwd|passphrase|secret|_pwd"
_KEY = r"token|api[_-]?key|access[_-]?key|secret[_-]?key|private[_-]?key"
_GIVEN = r"""\\?["']?\]?[ \t]*[=:][ \t]*\\?["']?"""
_AFTER_SPACE = r"""[ \t]+["']?"""
# It has a letter and a digit, and is neither a variable, a path, a file's name nor a call.
_LITERAL = r"(?![/.~$-])(?=[^\s\"']{0,200}\d)(?=[^\s\"']{0,200}[a-z])"
_VALUE = r"[^\s\"'`\\;&|<>(){}\[\],]"
_END = r"(?![(\[])(?<!\.(?:txt|csv|tsv))(?<!\.json)"
_PATTERNS = (
    re.compile(rf"(?i)(?:(?:{_PASSWORD}){_GIVEN}|--password{_AFTER_SPACE}){_LITERAL}({_VALUE}{{6,}}+){_END}"),
    re.compile(
        rf"(?i)(?:(?:{_KEY}){_GIVEN}|(?:--(?:{_KEY})|bearer|authorization: \w+){_AFTER_SPACE})"
        rf"{_LITERAL}({_VALUE}{{12,}}+){_END}"
    ),
    re.compile(rf"""(?:PASSWORD|_PWD|--password)=["']?(?![$%])({_VALUE}{{4,}}+)(?=["']?(?:\s|$))"""),
    re.compile(rf"""\bcurl\b[^\n|;]{{0,500}}?\s(?:-u|--user)\s+["']?[\w.@-]+:(?!\$)({_VALUE}++)"""),
)


def without_typed_secrets(text: str) -> str:
    """Return a command or a script with the mark in the place of each such secret."""
    found = {match[1] for pattern in _PATTERNS for match in pattern.finditer(text)}
    for secret in sorted(found, key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", Secrets.MARK, text)
    return text


def inputs_without_typed_secrets(value: Any, name: str = "") -> Any:
    """Do the same for a task's inputs, where the input's own name may say that it is a secret."""
    if isinstance(value, dict):
        return {key: inputs_without_typed_secrets(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [inputs_without_typed_secrets(item, name) for item in value]
    if not isinstance(value, str):
        return value
    return without_typed_secrets(f"{name.upper()}={value}").partition("=")[2]
