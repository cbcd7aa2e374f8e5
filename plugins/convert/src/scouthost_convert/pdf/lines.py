"""What one line shows by itself: a list's marker, a table's cells, the end of a sentence."""

import re
from itertools import pairwise

from scouthost_convert.pdf.layout import Line, Word

BULLETS = "•◦▪▫‣⁃●○■□∙·–−-*\uf0b7\uf0a7"
_NUMBERED = re.compile(r"\d{1,3}[.)]|\(?[a-z]\)")
_SENTENCE_END = re.compile(r"[.!?:。！？][\"'”’)\]]*$")
_FEWEST_WORDS_OF_PROSE = 8


def is_item(line: Line) -> bool:
    first = line.words[0].text
    return len(line.words) > 1 and ((len(first) == 1 and first in BULLETS) or bool(_NUMBERED.fullmatch(first)))


def ends_sentence(word: Word) -> bool:
    return bool(_SENTENCE_END.search(word.text))


def is_row(line: Line) -> bool:
    return len(cells(line)) > 1


def cells(line: Line) -> list[str]:
    """Return a line's text, cut at gaps too wide for a space: several cells make it a table's row."""
    # The gap after a list's marker is as wide as its indent, whatever follows.
    start = 1 if is_item(line) else 0
    pairs = list(pairwise(line.words[start:]))
    gaps = [after.left - before.right for before, after in pairs]
    # Justifying a narrow column widens all its spaces alike.
    widest_space = max(line.size * 1.1, min(min(gaps, default=0) * 2.5, line.size * 2))
    # Justified prose stretches the space after a sentence far more than the others.
    widest_pause = line.size * 2.5 if len(line.words) >= _FEWEST_WORDS_OF_PROSE else 0
    found = [[word.text for word in line.words[: start + 1]]]
    for (before, word), gap in zip(pairs, gaps, strict=True):
        if gap > widest_space and not (gap < widest_pause and _parts_sentences(before, word)):
            found.append([])
        found[-1].append(word.text)
    return [" ".join(cell) for cell in found]


def _parts_sentences(before: Word, after: Word) -> bool:
    return ends_sentence(before) and not after.text[0].isdigit()
