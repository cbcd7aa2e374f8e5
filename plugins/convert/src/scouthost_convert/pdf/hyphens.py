"""Joining wrapped lines, and the words that were broken between them."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from scouthost_convert.pdf.layout import SOFT_HYPHEN

_WORD = re.compile(rf"\w+(?:[-{SOFT_HYPHEN}]\w+)*")
_UNSPACED_SCRIPT = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")


class Joiner:
    """Takes the document for its dictionary: a broken word is spelled as the rest of the text spells it."""

    def __init__(self, lines: Iterable[str]) -> None:
        text = " ".join(lines).replace(f"{SOFT_HYPHEN} ", SOFT_HYPHEN)
        self._counts = Counter(_WORD.findall(text.casefold()))

    def join(self, lines: list[str]) -> str:
        pieces = [self._ended(line, following) for line, following in pairwise(lines)]
        last = lines[-1][:-1] + "-" if lines[-1].endswith(SOFT_HYPHEN) else lines[-1]
        return "".join([*pieces, last]).replace(SOFT_HYPHEN, "")

    def _ended(self, line: str, following: str) -> str:
        """Return a line with whatever comes between it and the next."""
        if line.endswith(SOFT_HYPHEN):
            heads, tail = _WORD.findall(line[-100:]), _WORD.match(following)
            is_broken = heads and tail and not self._has_own_hyphen(heads[-1], tail[0])
            return line[:-1] if is_broken else f"{line[:-1]}-"
        is_inside_word = re.search(r"\w[-_]$", line[-2:]) or _UNSPACED_SCRIPT.match(line[-1])
        return line if is_inside_word else f"{line} "

    def _has_own_hyphen(self, head: str, tail: str) -> bool:
        solid, hyphenated = (self._counts[f"{head}{between}{tail}".casefold()] for between in ("", "-"))
        if solid or hyphenated:
            return hyphenated > solid
        if "-" in head + tail or not (head[-1] + tail[0]).isalpha() or head[-1].isupper() != tail[0].isupper():
            return True
        return all(len(part) > 3 and self._counts[part.casefold()] for part in (head, tail))
