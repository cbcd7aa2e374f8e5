"""Finding the header among the first lines of a file, and the titles and comments around it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from scouthost_tsv.losses import open_with, report, shorten
from scouthost_tsv.numerals import is_missing
from scouthost_tsv.options import Warn

MOST_TITLE_LINES = 30
_NUMERIC = re.compile(r"\W*[0-9][0-9\W]*(?:[eE][+-]?[0-9]+)?")
SKIP_TO_HEADER = open_with("skip set to the number of lines above the header")


class Top(NamedTuple):
    """The names of the columns, the line that holds them, its position, and the number of lines above the first row."""

    names: Sequence[str] = ()
    header_line: str = ""
    position: int | None = None
    length: int = 0


def marked_top(lines: Sequence[str], marker: str, may_have_title: bool, warn: Warn) -> Top | None:
    """Scout's rule: the header is the last of the first lines that start with the marker. None if there is none."""
    start = _title_above_marker(lines, marker) if may_have_title else 0
    _report_title(lines[:start], warn)
    end = next((at for at in range(start, len(lines)) if lines[at].strip() and not lines[at].startswith(marker)), None)
    marked = [line.removeprefix(marker) for line in lines[start:end] if line.strip()]
    row = "" if end is None else lines[end]
    if end and marked and not any("\t" in line for line in marked) and _lists_names_with_commas(marked[-1], row):
        position = max(at for at in range(end) if lines[at].strip())
        return Top(_names(marked[-1].replace(",", "\t"), warn), lines[position], position, end)
    if "\t" in row or any(_extent(line) > 1 for line in marked):
        # A remark in one cell cannot name several columns.
        wide = [line for line in marked if _extent(line) > 1]
        marked = wide or [line for line in marked[-1:] if not _is_remark(line, may_have_title)]
    if not marked:
        return None
    as_wide_as_row = [line for line in marked if _extent(line) == _extent(row)]
    if as_wide_as_row and _extent(marked[-1]) < _extent(row):  # a remark with a tab in it, below the header
        marked = as_wide_as_row
    rivals = [line for line in marked[:-1] if _extent(line) == _extent(marked[-1]) > 1]
    what = f"The header is taken to be {shorten(marked[-1])!r}. Lines above it with as many cells, taken as comments"
    report(warn, rivals, what, "If one of them is the header, move it down.")
    header_line, length = marker + marked[-1], len(lines) if end is None else end
    position = max(at for at in range(length) if lines[at] == header_line)
    return Top(_names(marked[-1], warn), header_line, position, length)


def plain_top(lines: Sequence[str], marker: str, may_have_title: bool, warn: Warn) -> Top | None:
    """Find the header, which is the first line below any title and need not have the marker."""
    start = _title_above_table(lines) if may_have_title else 0
    at = next((at for at in range(start, len(lines)) if lines[at].strip()), None)
    if at is None:
        return None
    _report_title([line for line in lines[:at] if not line.startswith("#")], warn)
    if may_have_title and lines[at].startswith("#"):
        at = _header_after_comments(lines, at, warn)
    if may_have_title and lines[at].startswith("# "):
        warn(f"The header is taken to be {shorten(lines[at])!r}. If that is a comment, {SKIP_TO_HEADER}.")
    key_field, *fields = _names(lines[at], warn)
    names = [key_field.removeprefix(marker) or key_field, *fields]
    if _lacks_name_of_first_column(lines[at], lines[at + 1 :]):
        warn(
            f"{shorten(lines[at])!r} has one name fewer than each row has cells, as R writes a header, so the first "
            f"column has no name. If a title was taken for the header, {SKIP_TO_HEADER}."
        )
        names.insert(0, "")
    return Top(names, lines[at], at, at + 1)


def _header_after_comments(lines: Sequence[str], start: int, warn: Warn) -> int:
    """Choose the header where a file starts with # lines: it is the last of them, or else the line that follows."""
    filled = [at for at in range(start, len(lines)) if lines[at].strip()]
    unmarked = [at for at in filled if not lines[at].startswith("#")]
    if not unmarked:
        return start
    first, *rows = (lines[at] for at in unmarked)
    candidates = [at for at in filled if at < unmarked[0] and _extent(lines[at]) >= _extent(first)]
    if not candidates or _names_columns_of_numbers(first, rows):
        comments = [lines[at] for at in candidates]
        what = "Lines above the header that start with #, which were skipped as comments"
        report(warn, comments, what, f"If one of them is the header, {SKIP_TO_HEADER}.")
        return unmarked[0]
    if len(candidates) > 1:
        warn(f"The header is taken to be {shorten(lines[candidates[-1]])!r}. If that is a comment, {SKIP_TO_HEADER}.")
    return candidates[-1]


def _names_columns_of_numbers(line: str, rows: Sequence[str]) -> bool:
    """Tell whether a line has a word in each cell, and one of them stands above nothing but numbers."""
    names = line.rstrip("\t").split("\t")
    if not rows or any(_NUMERIC.fullmatch(name) for name in names) or is_missing(pl.Series(names)).any():
        return False
    columns = zip(*(row.split("\t") for row in rows), strict=False)
    return any(any(column) and all(_NUMERIC.fullmatch(cell) for cell in column if cell) for column in columns)


def _lacks_name_of_first_column(header_line: str, below: Sequence[str]) -> bool:
    """Tell whether every row has one cell more than the header, and starts with a name of its own."""
    rows = [line for line in below if line.strip()]
    cells = header_line.count("\t") + 2
    if not rows or any(row.count("\t") + 1 != cells for row in rows):
        return False
    row_names = {row.partition("\t")[0] for row in rows}
    return len(row_names) == len(rows) and 2 * sum(_extent(row) == cells for row in rows) > len(rows)


def _lists_names_with_commas(line: str, row: str) -> bool:
    """Tell whether a marked line is a header such as `#ID,Name`, as Scout's manual writes it, above tabbed rows."""
    return bool(re.fullmatch(r"[^\s,][^\t,]*(?:,[^\s,][^\t,]*)+", line)) and line.count(",") == row.count("\t")


def _is_remark(line: str, may_have_title: bool) -> bool:
    """Return whether a marked line of one cell is a remark, rather than a column's name.

    A file that cannot have a title, such as a dump, may have a space in a name.
    """
    return " " in line if may_have_title else line.startswith(" ")


def _extent(line: str) -> int:
    """Return the number of cells up to the last that is filled."""
    return line.rstrip().count("\t") + 1 if line.strip() else 0


def _title_above_marker(lines: Sequence[str], marker: str) -> int:
    """Unmarked lines above a marked one are a title only if all are narrower than it. Otherwise they are rows."""
    widest = 0
    for at, line in enumerate(lines[:MOST_TITLE_LINES]):
        if not line.startswith(marker):
            widest = max(widest, _extent(line))
        elif _extent(line) > 1:
            return at if _extent(line) > widest > 0 else 0
    return 0


def _title_above_table(lines: Sequence[str]) -> int:
    """Return the number of lines that a title takes.

    A title is lines of one cell, or narrow lines that a blank row sets apart from the table.
    """
    extents = [_extent(line) for line in lines]
    first_wide = next((at for at, extent in enumerate(extents) if extent > 1), 0)
    has_lone_cells = any(extents[:first_wide])
    for at in range(first_wide + 1, min(len(lines), MOST_TITLE_LINES)):
        if extents[at] and not extents[at - 1]:
            labels = [line.partition("\t")[0] for line in lines[first_wide:at] if line.strip()]
            if extents[at] > max(extents[:at]) or all(label.endswith(":") for label in labels):
                return at
            break
    # In a list of one column, a stray separator does not make all that is above it a title.
    wide = sum(extent > 1 for extent in extents)
    filled = sum(extent > 0 and not line.startswith("#") for extent, line in zip(extents, lines, strict=True))
    is_mostly_wide = 2 * wide >= filled
    return first_wide if is_mostly_wide or not has_lone_cells else 0


def _report_title(lines: Sequence[str], warn: Warn) -> None:
    title = [line.strip() for line in lines if line.strip()]
    report(warn, title, "Lines above the header, which were skipped as a title", f"If that is wrong, {SKIP_TO_HEADER}.")


def _names(line: str, warn: Warn) -> list[str]:
    names = line.rstrip("\t").split("\t")
    counts = Counter(names)
    doubtful = [f"column {at}" for at, name in enumerate(names[1:], 2) if not name]
    doubtful += [name for name, count in counts.items() if name and count > 1]
    cure = f"If the header is further down, {SKIP_TO_HEADER}."
    report(warn, doubtful, "Columns with no name or a repeated one", cure)
    spaced = [name for name in names if name != name.strip()]
    report(warn, spaced, "Column names with spaces around them, which were kept", "rename_fields gives new names.")
    return names
