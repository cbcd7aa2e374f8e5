"""From lines with any separator, perhaps with quoted cells, to lines of tab-separated cells."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence

import polars as pl

from scouthost import ParameterError
from scouthost_tsv.breaks import BREAKS_REPLACED, STAND_INS, without_breaks
from scouthost_tsv.losses import open_with, report, shorten
from scouthost_tsv.options import Warn
from scouthost_tsv.reading.lines import LINE

_USUAL = {"\t": "tabs", ";": "semicolons", ",": "commas"}
# The value of `sep` for columns that are lined up with spaces.
SPACES = "spaces"
# The value of `sep` that leaves the choice to the file, as identifier files do.
AUTO = "auto"
_MOST_LINES = 0.7
_INSIDE_QUOTES = '(?:[^"]|"")*'


def likeliest_separator(name: str, lines: list[str]) -> str:
    """Return the separator that divides most lines alike. The file's name settles a tie."""
    expected = "," if name.lower().removesuffix(".gz").endswith(".csv") else "\t"
    text = re.sub(r'(?m)(?:^|(?<=[\t,;| ]))"[^"]*(?:""[^"]*)*"', "x", "\n".join(lines))
    rows = [line for line in text.split("\n") if line.strip() and not line.startswith("# ")]
    best, most_rows = expected, 0
    for sep in dict.fromkeys(["\t", expected, ";", ",", "|"]):
        counts = Counter(row.count(sep) for row in rows if sep in row)
        if not counts:
            continue
        separators, even_rows = counts.most_common(1)[0]
        # Below a name that lacks it, it may be part of the values of a single column, as in `Smith, J.`
        is_plausible = sep in rows[0] or (separators > 1 and sep != "|")
        if even_rows > most_rows and (sep == expected or (is_plausible and 2 * even_rows > len(rows))):
            best, most_rows = sep, even_rows
    return best


def check_separator(name: str, top: Sequence[str], sep: str) -> None:
    """Refuse a file whose first lines are plainly divided by another separator."""
    holding = {candidate: [line for line in top if candidate in line] for candidate in (sep, *_USUAL)}
    likeliest = max(holding, key=lambda candidate: len(holding[candidate]))
    lines = holding[likeliest]
    if likeliest != sep and 2 * len(lines) > len(top) and sep not in lines[0]:
        needs_plain_header = likeliest != "," and not lines[0].startswith("#")
        inputs = f"sep={json.dumps(likeliest)}" + (' and header_hash=""' if needs_plain_header else "")
        raise ParameterError(
            f"{name} is separated by {_USUAL[likeliest]}, as in {shorten(lines[0])!r}: {open_with(inputs)}. "
            "If it really has one column, add the first line '#: :type=:list'."
        )


def check_not_aligned(name: str, top: Sequence[str], sep: str) -> None:
    """Refuse a file whose columns are lined up with spaces, as a command prints them."""
    if len(top) < 2 or (sep != " " and any(sep in line for line in top)):
        return
    gaps = [len(re.findall(r"\S {2,}(?=\S)", line)) for line in top]
    if gaps[0] and sum(count > 0 for count in gaps) > _MOST_LINES * len(top):
        cure = open_with(f'sep="{SPACES}" and header_hash=""')
        raise ParameterError(
            f"{name} has columns that are aligned with spaces, as in {shorten(top[0])!r}: {cure}. "
            "If it really has one column, add the first line '#: :type=:list'."
        )


def split_aligned(name: str, lines: pl.Series, first_number: int) -> pl.Series:
    """Put a tab for each run of spaces. A single space is text if the wider gaps alone divide all lines alike."""
    stripped = lines.str.strip_chars()
    is_row = (stripped != "") & ~stripped.str.starts_with("# ")
    for gap in (r"\s{2,}", r"\s+"):
        counts = stripped.str.count_matches(gap).set(~is_row, None)
        expected = counts.drop_nulls().first()
        uneven = (counts != expected).arg_true()
        if expected and uneven.is_empty():
            return stripped.str.replace_all(gap, "\t").zip_with(is_row, stripped)
    if uneven.is_empty():
        return stripped
    raise ParameterError(
        f"{name}, line {first_number + uneven[0]}: spaces do not divide {shorten(lines[uneven[0]])!r} into as many "
        "cells as the first line. Fill its empty cells, or save the file with tabs or commas."
    )


def report_rival_separator(top: Sequence[str], sep: str, warn: Warn) -> None:
    """Warn where another separator divides the header and every row alike, as with decimal commas or `a|b|c`."""
    is_one_column = not any(sep in line for line in top)
    if not is_one_column and sep != ",":
        return
    for rival in ";|" if is_one_column else ";":
        counts = [line.count(rival) for line in top]
        # A few lines may differ, where a cell in quotes holds a separator or a line break.
        if rival != sep and len(top) > 1 and counts[0] and counts.count(counts[0]) > _MOST_LINES * len(top):
            cure = open_with(f'sep="{rival}" and header_hash=""')
            warn(f"Most lines have as many {rival} as {shorten(top[0])!r}. If that separates cells, {cure}.")


def to_tabs(lines: pl.Series, sep: str, warn: Warn, *, keeps_breaks: bool = False) -> pl.Series:
    if sep == "\t":
        return lines
    return without_breaks(lines, warn, keeps_breaks=keeps_breaks).str.replace_all(sep, "\t", literal=True)


def report_quotes(lines: pl.Series, warn: Warn) -> None:
    """Warn of quoted cells in a file that may have come from a spreadsheet, but is read without quoting rules."""
    lines = lines.filter(lines.str.contains('"', literal=True))
    quoted = lines.filter(lines.str.contains(f'(?:^|\t)"{_INSIDE_QUOTES}"?(?:\t|$)'))
    cure = f"If they are CSV quotes, {open_with('quoted=true')}."
    report(warn, quoted, "Rows with a cell in quotes, which were kept as text", cure)


def only_quotes_explain(lines: pl.Series, sep: str, is_cut: bool) -> bool:
    """Tell whether rows are uneven as they stand but even as CSV, because quoted cells hold separators or breaks."""

    def are_even(rows: pl.Series, separator: str) -> bool:
        rows = rows.filter((rows.str.strip_chars() != "") & ~rows.str.starts_with("# "))
        return rows.str.count_matches(separator, literal=True).n_unique() == 1

    if are_even(lines, sep):
        return False
    try:
        records, _ = unquote("", lines, sep, is_cut, lambda _: None)
    except ParameterError:
        return False
    return are_even(records, "\t")


def unquote(
    name: str, lines: pl.Series, sep: str, is_cut: bool, warn: Warn, *, keeps_breaks: bool = False
) -> tuple[pl.Series, pl.Series]:
    """Read lines by the rules of CSV. Return the records, and the position of the line on which each starts.

    A quote in the middle of a bare cell, as in `5" disk`, is text.
    """
    positions = pl.int_range(len(lines), dtype=pl.UInt32, eager=True)
    if not lines.str.contains('"', literal=True).any():
        return to_tabs(lines, sep, warn, keeps_breaks=keeps_breaks), positions
    if len(sep) != 1:
        raise ParameterError(f"Quoted cells need a separator of one character, not {sep!r}. Pass quoted=false.")
    mark = pl.escape_regex(sep)
    padding = "" if sep == " " else " *"
    records = _join_records(name, lines, mark, padding, is_cut)
    if len(records) != len(lines):
        spans = records.str.count_matches("\n", literal=True) + 1
        positions = spans.cum_sum() - spans
    # A line holds no CR, so CR can mark the ends of cells while their own tabs are dealt with.
    cell = f'(?:{padding}"({_INSIDE_QUOTES})"{padding}|([^{mark}]*)){mark}'
    marked = (records + sep).str.replace_all(cell, "${1}${2}\r").str.strip_suffix("\r")
    if keeps_breaks:
        return marked.str.replace_many({'""': '"', "\r": "\t", **STAND_INS}), positions
    broken = records.filter(marked.str.contains(r"[\t\n]"))
    report(warn, broken, BREAKS_REPLACED)
    return marked.str.replace_many(['""', "\t", "\n", "\r"], ['"', " ", " ", "\t"]), positions


def _join_records(name: str, lines: pl.Series, mark: str, padding: str, is_cut: bool) -> pl.Series:
    """Join the lines over which a quoted cell runs."""
    cell = f'(?:{padding}"{_INSIDE_QUOTES}"{padding}|{padding}(?:[^" {mark}][^{mark}\n]*)?)'
    if not lines.str.contains(f'^(?:{cell}{mark})*{padding}"{_INSIDE_QUOTES}$').any():
        return lines
    quotes = pl.col(LINE).str.count_matches('"', literal=True)
    starts_record = (quotes.cum_sum() - quotes) % 2 == 0
    records = (
        lines.to_frame(LINE)
        .group_by(starts_record.cum_sum().alias("record"), maintain_order=True)
        .agg(pl.col(LINE).str.join("\n"))
    )
    records = records.head(-1) if is_cut else records
    is_suspect = pl.col(LINE).str.contains("\n", literal=True) | (quotes % 2 == 1)
    faulty = records.filter(is_suspect & ~pl.col(LINE).str.contains(f"^{cell}(?:{mark}{cell})*$"))
    if len(faulty):
        raise ParameterError(
            f"{name} has a quote that is never closed, in {shorten(faulty[LINE][0])!r}. Close it or, to keep all "
            f"quotes as text, {open_with('quoted=false')}."
        )
    return records[LINE]
