"""Every claim with its state and its text, for lists and searches."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from scouthost_web.links import CLAIM_PREFIX

if TYPE_CHECKING:
    from scouthost_jobs import Checker, Claim

STATES = ("stale", "uncheckable", "without evidence", "current")
"""Those that need attention come first."""

LONGEST_TEXT = 500_000


class ClaimRow(NamedTuple):
    """What lists show of a claim.

    Attributes:
        name: Its name in the store, such as `claims/C42.md`.
        opening: Its first line.
        words: Its name and text, folded for searching.
    """

    name: str
    state: str
    causes: Sequence[str]
    opening: str
    words: str


def survey_claims(checker: Checker) -> list[ClaimRow]:
    """Check every claim, and return them by state and then by name."""
    rows = []
    for claim in checker.claims.values():
        if claim.name.startswith(CLAIM_PREFIX):
            name, text = claim.name.removeprefix(CLAIM_PREFIX), text_of(claim) or ""
            state, causes = checker.check_claim(claim)
            opening = text.lstrip("# \r\n").partition("\n")[0][:200]
            rows.append(ClaimRow(name, state, causes[:1], opening, fold(f"{name} {text}")))
    return sorted(rows, key=lambda row: (STATES.index(row.state), row.name))


def text_of(claim: Claim) -> str | None:
    """Return the start of a claim's text, or None if it is binary or cannot be read."""
    try:
        with claim.file.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(LONGEST_TEXT)
    except OSError:
        return None
    return None if "\0" in text else text


def fold(text: str) -> str:
    """Return one form for all the ways to write a word: in either case, composed or not."""
    return unicodedata.normalize("NFKC", text).casefold()
