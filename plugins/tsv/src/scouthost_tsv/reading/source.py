"""A file of any kind as a header and data lines."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import attrs
import polars as pl

from scouthost import ParameterError
from scouthost_tsv.header import Header
from scouthost_tsv.losses import about, open_with, report, shorten
from scouthost_tsv.notations import write_decimal_commas
from scouthost_tsv.options import Dialect, Warn
from scouthost_tsv.preamble import NO_COMMENTS, declared_header, parse_preamble
from scouthost_tsv.reading import separators
from scouthost_tsv.reading.content import Content, is_misread_utf8, read_content
from scouthost_tsv.reading.lines import LINE, text_lines
from scouthost_tsv.reading.top import MOST_TITLE_LINES, Top, marked_top, plain_top

_SAMPLE_ROWS = 2 * MOST_TITLE_LINES
_TOP_BYTES = 1 << 20


@attrs.frozen(eq=False)
class Source:
    """A file that is read as far as its lines.

    Attributes:
        header: With the type that it declares, or else `double`.
        preamble: The items of its first line.
        lines: Its rows, with tabs between cells.
        width: The number of value cells that a row should have.
        sep: What separates cells in the file itself.
        sep2: What separates a cell's values.
        remarks: The titles, comments and skipped lines that were left out.
        warn: Names the file in each warning.
        is_spreadsheet: Whether it is a workbook or CSV, whose writer may not know what | means here.
    """

    name: str
    header: Header
    preamble: Mapping[str, str]
    lines: pl.Series
    width: int
    sep: str
    sep2: str
    remarks: pl.Series
    warn: Warn
    is_spreadsheet: bool

    @cached_property
    def may_have_decimal_commas(self) -> bool:
        """Spreadsheets separate cells by semicolons just where the comma is decimal."""
        if self.sep == ";" and not self.preamble:
            return True
        return self.sep2 != "," and write_decimal_commas(self.lines)


@attrs.frozen(eq=False)
class _Sheet:
    """All lines below the preamble, and any that `skip` passed over. A header that `is_plain` needs no marker."""

    preamble: Mapping[str, str]
    lines: pl.Series
    skipped: pl.Series
    sep: str = "\t"
    is_plain: bool = False
    is_quoted: bool = False


def read_source(content: Content, dialect: Dialect, warn: Warn) -> Source:
    warn = about(content.name, warn)
    dialect = _checked(dialect)
    sheet = _read_sheet(content, dialect, warn)
    header = declared_header(content.name, sheet.preamble)
    top = _find_top(sheet, dialect, warn)
    above, lines = sheet.lines[: top.length], sheet.lines[top.length :]
    lines, comments = _drop_comments(lines, sheet, dialect.header_hash, len(top.names), warn)
    if top.names:
        header = header._replace(key_field=top.names[0], fields=tuple(top.names[1:]))
        if sheet.is_plain or not dialect.header_hash:
            copies = lines.filter(lines == top.header_line)
            report(warn, copies, "Copies of the header, as in files that were joined, which were kept as rows")
    elif not sheet.preamble:
        _report_no_header(lines, warn)
    width = len(header.fields) if top.names or lines.is_empty() else lines[0].count("\t")
    remarks = pl.concat([sheet.skipped, above.filter(above != top.header_line), comments])
    remarks = remarks.filter(remarks.str.strip_chars() != "")
    sep2 = _choose_sep2(dialect.sep2, sheet.preamble.get("sep2"), warn)
    is_spreadsheet = not sheet.preamble and (sheet.is_plain or sheet.is_quoted)
    return Source(content.name, header, sheet.preamble, lines, width, sheet.sep, sep2, remarks, warn, is_spreadsheet)


def read_top(path: Path, dialect: Dialect) -> Header:
    """A file's header, from as little of the file as reaches its first row."""
    size = _TOP_BYTES
    while True:
        content = read_content(path, top=size)
        source = read_source(content, dialect, lambda _: None)
        if len(source.lines) or not content.is_cut:
            return source.header._replace(sep2=source.sep2)
        size *= 8


def _checked(dialect: Dialect) -> Dialect:
    for name, value in (("sep", dialect.sep), ("sep2", dialect.sep2)):
        if value == "":
            raise ParameterError(f"{name} is empty. Give a character, or leave it out.")
    if dialect.skip is not None and dialect.skip < 0:
        raise ParameterError(f"skip must be 0 or more, not {dialect.skip}.")
    # A shell passes on \t as two characters.
    return dialect._replace(sep="\t") if dialect.sep == r"\t" else dialect


def _read_sheet(content: Content, dialect: Dialect, warn: Warn) -> _Sheet:
    sheet = "" if dialect.sheet is None else str(dialect.sheet)
    if sheet and content.kind != "workbook":
        raise ParameterError(f"{content.name} is not a workbook, so it has no sheets. Leave out sheet.")
    if content.kind == "text":
        return _text_sheet(content, dialect, warn)
    if content.kind == "parquet":
        from scouthost_tsv.parquet import parquet_lines

        return _part(parquet_lines(content, warn), None, "#")
    from scouthost_tsv.reading.workbook import workbook_lines

    return attrs.evolve(_part(workbook_lines(content, sheet, warn), dialect.skip, dialect.header_hash), is_plain=True)


def _part(lines: pl.Series, skip: int | None, marker: str) -> _Sheet:
    """Set the skipped lines and the preamble apart from the rest."""
    at = min(skip or 0, len(lines))
    skipped, lines = lines[:at], lines[at:]
    items = parse_preamble(lines[0], marker) if len(lines) else None
    return _Sheet({}, lines, skipped) if items is None else _Sheet(items, lines[1:], skipped)


def _text_sheet(content: Content, dialect: Dialect, warn: Warn) -> _Sheet:
    marker = dialect.header_hash
    sheet = _part(text_lines(content, dialect.encoding), dialect.skip, marker)
    if is_misread_utf8(content, dialect.encoding):
        warn(f"It seems to be UTF-8, so as {dialect.encoding} its accents and signs are garbled. Leave out encoding.")
    preamble, lines = sheet.preamble, sheet.lines
    sep = preamble.get("sep", dialect.sep)
    is_csv = sep == "," and "sep" not in preamble
    if len(lines) and (excel_hint := re.fullmatch("sep=(.)", lines[0])):
        sep, is_csv, lines = excel_hint[1], True, lines[1:]
    top = [line for line in _sample(lines, marker or "#") if line.strip()]
    marked = next((at for at, line in enumerate(top) if not line.startswith(marker or "#")), len(top))
    top = top[max(marked - 1, 0) :]  # of the marked lines only the last, which may be the header
    if not preamble or sep != "\t":
        separators.check_separator(content.name, top, sep)
        separators.report_rival_separator(top, sep, warn)

    is_scout = bool(preamble or (marker and marked))
    has_quoted_names = bool(top) and top[0].startswith('"') and f'"{sep}"' in top[0]
    looks_like_csv = is_csv or (not is_scout and (sep == ";" or has_quoted_names))
    is_quoted = looks_like_csv if dialect.quoted is None else dialect.quoted
    if is_quoted:
        lines = separators.unquote(content.name, lines, sep, content.is_cut, warn)
    else:
        lines = separators.to_tabs(lines, sep, warn)
        if dialect.quoted is None and not preamble and b'"' in content.data:
            separators.report_quotes(lines, warn)
    if looks_like_csv and top and top[0].count(f"{sep} ") == top[0].count(sep) > 0:
        lines = lines.str.replace_all("\t +", "\t")  # typed by hand, with a space after each comma
    if not preamble and (is_csv or not marker):
        lines = _without_left_margin(lines)
    return attrs.evolve(sheet, lines=lines, sep=sep, is_plain=is_csv, is_quoted=is_quoted)


def _without_left_margin(lines: pl.Series) -> pl.Series:
    """Leave out the empty columns before a table that starts in column B or later, as reading a workbook does."""
    if lines.is_empty() or not lines[0].startswith("\t"):
        return lines
    filled = lines.filter(lines.str.strip_chars() != "")
    margins = filled.str.len_bytes() - filled.str.strip_chars_start("\t").str.len_bytes()
    return lines.str.slice(margins.sort()[0]) if len(margins) else lines


def _sample(lines: pl.Series, marker: str) -> list[str]:
    """Enough of the first lines to reach past any comments into the rows."""
    size = 4 * _SAMPLE_ROWS
    while size < len(lines) and (~lines[:size].str.starts_with(marker)).sum() < _SAMPLE_ROWS:
        size *= 4
    return lines[:size].to_list()


def _find_top(sheet: _Sheet, dialect: Dialect, warn: Warn) -> Top:
    marker = dialect.header_hash
    lines = _sample(sheet.lines, marker or "#")
    if NO_COMMENTS in sheet.preamble and lines:
        return Top(lines[0].removeprefix("#").split("\t"), lines[0], 1)
    find = plain_top if sheet.is_plain or not marker else marked_top
    return find(lines, marker, dialect.skip is None and not sheet.preamble, warn) or Top()


def _drop_comments(
    lines: pl.Series, sheet: _Sheet, marker: str, columns: int, warn: Warn
) -> tuple[pl.Series, pl.Series]:
    """Part the rows from the comments, and leave out blank rows."""
    needs_marker = bool(marker) and not sheet.is_plain
    if needs_marker:
        start = pl.escape_regex(marker)
    elif columns == 1:  # below a plain header a row may start with #, so only what could not be a row is a comment
        start = "# "
    else:
        start = r"#(?:[^\t]*| [^\t]*\t*)$"
    pattern = r"^\s*$" if NO_COMMENTS in sheet.preamble else rf"^(?:{start}|\s*$)"
    is_dropped = lines.to_frame(LINE).select(pl.col(LINE).str.contains(pattern)).to_series()
    if not is_dropped.any():
        return lines, lines.clear()
    comments = lines.filter(is_dropped)
    comments = comments.filter(comments.str.strip_chars() != "")
    if needs_marker:
        cells = comments.str.strip_chars_end().str.count_matches("\t", literal=True) + 1
        what = f"Lines that look like rows but start with {marker}, and so were skipped as comments"
        cure = f"If they are rows, {open_with('an empty header_hash')}."
        report(warn, comments.filter(cells >= max(columns, 2)), what, cure)
    return lines.filter(~is_dropped), comments


def _report_no_header(lines: pl.Series, warn: Warn) -> None:
    if lines.is_empty():
        warn("The file has no header and no rows. Check that it was saved whole.")
    else:
        cure = open_with('header_hash=""')
        warn(f"No line is marked as the header, so {shorten(lines[0])!r} is a row. If it names the columns, {cure}.")


def _choose_sep2(given: str | None, declared: str | None, warn: Warn) -> str:
    if given and declared not in (None, "|", given):
        warn(f'The file declares sep2="{declared}", but was split on "{given}". Pass sep2="{declared}" to follow it.')
    return given or declared or "|"
