"""Names that only look the same. macOS stores accents apart, and puts a narrow space into a screenshot's name."""

import os
import unicodedata
from collections.abc import Callable

from scouthost.base.errors import ParameterError

_AS_SEEN = str.maketrans(
    dict.fromkeys("\u00a0\u2002\u2003\u2007\u2009\u200a\u202f", " ")
    | dict.fromkeys("‘’", "'")
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufe0f\ufeff", "")
)


def may_have_lookalikes(path: str) -> bool:
    """Tell quickly whether a search is worth its cost, which is a listing for each new file."""
    return not path.isascii() or " " in path or "'" in path


def stored_spelling(path: str, may_list: Callable[[str], bool]) -> str:
    """Return an absolute path in which each name that is missing is replaced by the one that looks like it."""
    if os.path.lexists(path):
        return path
    folder, name = os.path.split(path)
    folder = stored_spelling(folder, may_list)
    if os.path.lexists(os.path.join(folder, name)) or not may_list(folder):
        return os.path.join(folder, name)
    try:
        alike = [entry for entry in os.listdir(folder) if _as_seen(entry) == _as_seen(name)]
    except OSError:
        alike = []
    if len(alike) > 1:
        raise ParameterError(
            f"{name!a} does not exist, but several names look like it and differ only in their Unicode characters: "
            f"{', '.join(map(ascii, sorted(alike)))}. Give one of them exactly."
        )
    return os.path.join(folder, alike[0] if alike else name)


def _as_seen(name: str) -> str:
    return name if name.isascii() else unicodedata.normalize("NFC", name.translate(_AS_SEEN))
