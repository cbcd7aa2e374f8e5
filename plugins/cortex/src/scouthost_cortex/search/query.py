"""What a search looks for, how well a passage answers it, and the part of a passage to show."""

import bisect
import re

import stringzilla  # type: ignore[import-not-found]

from scouthost import ParameterError
from scouthost_cortex.search.texts import fold

MAX_LENGTH = 1000

# In a passage of this many bytes, one occurrence of a term earns half of what any number could.
_USUAL_SIZE = 4000
_WHOLE_WORD, _IN_NAME, _PHRASE = 0.5, 1.0, 1.0
_SNIPPET, _LEAD = 200, 80
_BLOCK = 4096


class Query:
    """Words that must all occur, in any case and as parts of longer words too."""

    def __init__(self, text: str) -> None:
        words = fold(text).split() if len(text) <= MAX_LENGTH else []
        if not words:
            raise ParameterError(f"query is empty, or over {MAX_LENGTH} characters long. Give a few words to find.")
        self._first = words[0]
        self._phrase = b" ".join(words) if len(words) > 1 else None
        # The longest is likely the rarest, and the first to rule a passage out.
        terms = sorted(set(words), key=lambda term: (-len(term), term))
        self._terms = [(term, _as_whole_word(term).search) for term in terms]

    def score(self, name: str, passage: bytes) -> float:
        """Zero unless every term occurs. Repeats count for less and less, and for less in a longer passage."""
        score = 0.0
        for term, find_whole in self._terms:
            # Four times as fast as bytes.count, which would take a third of a search's time.
            if not (count := stringzilla.count(passage, term)):
                return 0.0
            score += count / (count + 0.25 + 0.75 * len(passage) / _USUAL_SIZE)
            if find_whole(passage, stringzilla.find(passage, term)):
                score += _WHOLE_WORD
            if term in fold(name):
                score += _IN_NAME
        if self._phrase and self._phrase in passage:
            score += _PHRASE
        return score

    def snippet(self, text: str) -> str:
        """The text around the phrase, or else around the first term."""
        folded = fold(text)
        at = folded.find(self._phrase if self._phrase and self._phrase in folded else self._first)
        start = max(_unfolded(text, max(at, 0)) - _LEAD, 0)
        end = start + _SNIPPET
        before = "..." if start > 0 else ""
        after = "..." if end < len(text) else ""
        return before + " ".join(text[start:end].split()) + after


def _as_whole_word(term: bytes) -> re.Pattern[bytes]:
    # The look-behind comes last, since `re` skips ahead quickly only for a pattern that starts with plain text.
    plain = re.escape(term)
    return re.compile(rb"%b(?!\w)(?<!\w%b)" % (plain, plain))


def _unfolded(text: str, offset: int) -> int:
    """The place in a text of an offset in its folded form."""
    start = 0
    while start < len(text) and (size := len(fold(text[start : start + _BLOCK]))) <= offset:
        start, offset = start + _BLOCK, offset - size
    return start + bisect.bisect_left(range(_BLOCK), offset, key=lambda end: len(fold(text[start : start + end])))
