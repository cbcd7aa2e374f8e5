"""Recognising the row of totals that closes a report, which is not data."""

from __future__ import annotations

import re

import polars as pl

from scouthost_tsv.losses import open_with, report, shorten
from scouthost_tsv.notations import NOTATIONS
from scouthost_tsv.numerals import read_numbers
from scouthost_tsv.options import Warn

_WORDS = r"totals?|totale|totaal|totalt|sum|summe|summa|suma|gesamt(?:summe|ergebnis)?|insgesamt|合计|合計|итого"
_LABEL = re.compile(rf"(?:grand |overall )?(?:{_WORDS})(?: général| general| \(.*\))?\s*:?", re.IGNORECASE)
# These are a total's label only if the sums bear them out: "Total sales" may as well be one measure among others.
_LOOSE_LABEL = re.compile(rf"(?:{_WORDS})\b.*|.*\btotal", re.IGNORECASE)
_SUBTOTAL = r"(?i)^\t*(?:sub-?total\b|zwischensumme\b|[^\t]* total\s*(?:\t|$))"
_MOST_NOTES = 5
_MOST_COLUMNS = 50


def closing_rows(lines: pl.Series, has_plain_header: bool, warn: Warn) -> pl.Series | None:
    """Tell which lines are a closing total, its subtotals and the notes below it. Return None if it has none."""
    at = _last_full_row(lines)
    if at is None or at == 0:
        return None
    cells = [cell.strip() for cell in lines[at].split("\t")]
    label = next(cell for cell in cells if cell)
    if not (_LABEL.fullmatch(label) or _LOOSE_LABEL.fullmatch(label)):
        return None
    above = lines[:at]
    is_subtotal = above.str.contains(_SUBTOTAL)
    rows = above.filter(~is_subtotal)
    is_named_so = bool(_LABEL.fullmatch(label))
    is_total = _holds_a_sum(cells, rows) and (len(rows) > 1 or is_named_so)
    if is_named_so and has_plain_header and not is_total:
        # Totals may be rounded, out of date or never calculated. A firm called Total would have a row like the others.
        is_total = " " in label or label.endswith(":") or _lacks_what_rows_have(cells, rows)
        if not is_total:
            cure = f"If it is a total, {open_with('total_row=true')}."
            warn(f"The last row, {shorten(lines[at])!r}, was kept as data, since it holds no column's sum. {cure}")
    if not is_total:
        return None
    is_left_out = pl.concat([is_subtotal, pl.repeat(True, len(lines) - at, eager=True).alias(is_subtotal.name)])
    what = "Closing rows of totals and notes, which were left out"
    report(warn, lines.filter(is_left_out), what, f"If they are data, {open_with('total_row=false')}.")
    return is_left_out


def closing_label(lines: pl.Series) -> str | None:
    """Return the last row if it is labelled as a total, whatever it holds."""
    at = _last_full_row(lines)
    return lines[at] if at and _LABEL.fullmatch(lines[at].strip().partition("\t")[0].strip()) else None


def _last_full_row(lines: pl.Series) -> int | None:
    """Return the position of the last line that is not a note in one cell."""
    for at in reversed(range(max(len(lines) - _MOST_NOTES - 1, 0), len(lines))):
        line = lines[at].strip()
        if "\t" in line or ("\t" in lines[at] and _LABEL.fullmatch(line)):
            return at
    return None


def _column(rows: pl.Series, position: int) -> pl.Series:
    return rows.str.split("\t").list.get(position, null_on_oob=True)


def _holds_a_sum(cells: list[str], rows: pl.Series) -> bool:
    for position, cell in enumerate(cells[:_MOST_COLUMNS]):
        for notation in NOTATIONS:
            written = read_numbers(pl.Series([cell]), notation)[0]
            if written is None or float(written) == 0:
                continue
            column_sum = float(read_numbers(_column(rows, position), notation).cast(pl.Float64).sum())
            # A total is as exact as its own last digit, or as the sum of floats that it was.
            decimals = len(written.partition(".")[2])
            slack = 0.0 if "e" in written.lower() else 0.5 * 10.0**-decimals
            if abs(column_sum - float(written)) <= max(min(slack, 0.01 * abs(column_sum)), 1e-9 * abs(column_sum)):
                return True
    return False


def _lacks_what_rows_have(cells: list[str], rows: pl.Series) -> bool:
    blanks = [position for position, cell in enumerate(cells[:_MOST_COLUMNS]) if not cell]
    return any((_column(rows, position).fill_null("") != "").all() for position in blanks)
