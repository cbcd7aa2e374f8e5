"""Reading once what is printed twice in one place, as some programs do for bold type or a shadow."""

from collections import defaultdict

from scouthost_convert.pdf.layout import Line, Word

_GREATEST_SHIFT = 0.18  # in font sizes; the narrowest letters are wider
_STRIP = 16  # in points; words are looked up by the strip of the page that they lie in


def without_overprint(lines: list[Line]) -> list[Line]:
    seen: defaultdict[tuple[str, int], list[Word]] = defaultdict(list)
    for line in lines:
        shift = min(line.size * _GREATEST_SHIFT, _STRIP / 2)
        kept = []
        for word in line.words:
            strip = seen[word.text, int(word.baseline // _STRIP)]
            if not strip or not any(_is_at(word, earlier, shift) for earlier in strip):
                kept.append(word)
                for near in {int((word.baseline - shift) // _STRIP), int((word.baseline + shift) // _STRIP)}:
                    seen[word.text, near].append(word)
        line.words = kept
    return [line for line in lines if line.words]


def _is_at(word: Word, other: Word, shift: float) -> bool:
    return abs(word.left - other.left) < shift and abs(word.baseline - other.baseline) < shift
