"""The ways in which a page's number is written. "Patient 3" and "Question 3 of 9" are none of them."""

import re
from typing import NamedTuple

_ROMAN = [
    tens + units
    for tens in ("", "x", "xx", "xxx")
    for units in ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]
]
_PAGE_WORD = r"page|pg\.?|p\.|seite|p[aá]gina|p[aá]g\.|side|sida|sivu|strona|strana|sayfa|страница|стр\."
_OF_WORD = r"/|of|von|de|sur|di|van|av|af|z|из"
# As in "3", "- 3 -", "Page 3", "3 of 90" and "3/90".
_PAGE_NUMBER = re.compile(
    rf"[-–—\[(]? ?(?:(?P<word>{_PAGE_WORD}):? ?)?(?P<number>[0-9]{{1,5}}|[ivx]+)"
    rf"(?: ?(?:{_OF_WORD}) ?(?P<total>[0-9]{{1,5}}))? ?[-–—\])]?",
    re.IGNORECASE,
)
# What sets a number off from other words in its cell, as in "Handbook | 3" and "Handbook, page 3".
_SEPARATOR = re.compile(r" [|•·–—-] |, (?=page )", re.IGNORECASE)


class Numbering(NamedTuple):
    """A number that may be its page's.

    Attributes:
        offset: How far it is from the page's place in the file.
        is_named: Whether a word such as "Page" says what it counts.
    """

    offset: int
    is_named: bool


def split_page_number(row_cells: list[str], place: int, page_count: int) -> tuple[str, Numbering | None]:
    """Return a row's other words, and what may be the page's number. `place` is the page's in the file."""
    whole = " ".join(row_cells)
    if numbering := _read(whole, place, page_count):
        return "", numbering
    parts = [part for cell in row_cells for part in _SEPARATOR.split(cell)]
    for at in (len(parts) - 1, 0, *range(1, len(parts) - 1)):
        if numbering := _read(parts[at], place, page_count):
            return " ".join(parts[:at] + parts[at + 1 :]), numbering
    return whole, None


def _read(text: str, place: int, page_count: int) -> Numbering | None:
    if not (match := _PAGE_NUMBER.fullmatch(text)):
        return None
    digits = match["number"].lower()
    if not digits.isdecimal() and digits not in _ROMAN:
        return None
    # Without the word, "3/2024" is a month and "3/10" a score, unless the file has about that many pages.
    if match["total"] and not match["word"] and not page_count * 0.8 - 1 <= int(match["total"]) <= page_count:
        return None
    number = int(digits) if digits.isdecimal() else _ROMAN.index(digits)
    return Numbering(number - place, is_named=bool(match["word"]))
