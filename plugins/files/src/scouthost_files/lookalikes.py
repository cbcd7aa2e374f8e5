"""Finding the text that only looks like another, and naming the characters in which the two differ."""

import re
import unicodedata

OTHER_SPACES = "\u00a0\u2002\u2003\u2007\u2009\u200a\u202f"
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0f\ufeff"
_ALIKE = (f" \u3000{OTHER_SPACES}", "'‘’ʼ", '"“”„', "-‐‑‒–—−", "µμ")
_LONGEST_COMPARED = 2000


def describe_lookalike(text: str, wanted: str) -> str | None:
    """Say where a text holds something that looks like `wanted`, and how it differs. None if it holds nothing such."""
    wanted = wanted[:_LONGEST_COMPARED]
    if not (expression := _expression_for(wanted)) or not (found := re.search(expression, text)):
        return None
    if found[0] == wanted:
        return None
    same = 0
    while found[0][same : same + 1] == wanted[same : same + 1]:
        same += 1
    if same and any(unicodedata.combining(side[same]) for side in (found[0], wanted) if same < len(side)):
        same -= 1
    line = text.count("\n", 0, found.start() + same) + 1
    return f"line {line} has {_named(found[0][same:])} where the selector has {_named(wanted[same:])}"


def _expression_for(wanted: str) -> str:
    parts = []
    for character in unicodedata.normalize("NFC", wanted):
        if character in _INVISIBLE:
            continue
        forms = next((group for group in _ALIKE if character in group), character)
        choices = dict.fromkeys([*forms, unicodedata.normalize("NFD", character)])
        parts.append(re.escape(character) if len(choices) == 1 else f"(?:{'|'.join(map(re.escape, choices))})")
    return f"[{_INVISIBLE}]*+".join(parts)


def _named(rest: str) -> str:
    """Name a text's first character, with the accents that follow it."""
    if not rest:
        return "nothing"
    end = 1
    while end < len(rest) and unicodedata.combining(rest[end]):
        end += 1
    return " + ".join(f"U+{ord(part):04X} {unicodedata.name(part, '')}".rstrip() for part in rest[:end])
