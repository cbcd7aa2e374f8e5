"""A file of any kind as a header and data lines."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import attrs
import polars as pl

from scouthost import ParameterError
from scouthost_tsv.formulas import without_marks
from scouthost_tsv.header import Header
from scouthost_tsv.losses import about, open_with, report, shorten
from scouthost_tsv.notations import write_decimal_commas
from scouthost_tsv.options import Dialect, Warn
from scouthost_tsv.preamble import NO_COMMENTS, TEXT_MARKS, declared_header, parse_preamble
from scouthost_tsv.reading import separators
from scouthost_tsv.reading.content import Content, is_misread_utf8, read_content
from scouthost_tsv.reading.lines import LINE, text_lines
from scouthost_tsv.reading.top import MOST_TITLE_LINES, Top, marked_top, plain_top
from scouthost_tsv.reading.totals import closing_rows

_SAMPLE_ROWS = 2 * MOST_TITLE_LINES
_TOP_BYTES = 1 << 20
_LONGEST_PATTERN = 1000
_FENCE = "```"


@attrs.frozen(eq=False)
class Source:
    """A file that is read as far as its lines.

    Attributes:
        header: With the type that it declares, or else `double`.
        preamble: The items of its first line.
        lines: Its rows, with tabs between cells.
        line_numbers: The number of each row's line in the file, or of its row in the sheet, from 1.
        header_number: Likewise for the header, if there is one.
        width: The number of value cells that a row should have.
        sep: What separates cells in the file itself.
        sep2: What separates a cell's values.
        remarks: The titles, comments and skipped lines that were left out.
        warn: Names the file in each warning.
        is_quoted: Whether its cells were read by the rules of CSV.
        has_text_pipes: Whether a | is text, since nothing says that its writer meant it to separate values.
    """

    name: str
    header: Header
    preamble: Mapping[str, str]
    lines: pl.Series
    line_numbers: pl.Series
    header_number: int | None
    width: int
    sep: str
    sep2: str
    remarks: pl.Series
    warn: Warn
    is_quoted: bool
    has_text_pipes: bool

    @property
    def value_separator(self) -> str:
        """Return what to split cells on. Where each is one value, that is a line break, which no cell holds."""
        return "\n" if self.has_text_pipes else self.sep2

    def line_with(self, key: str, value: str) -> int | None:
        """Return the number of the first line that holds both, each as a whole cell or a whole value."""
        edge = f"\t|{pl.escape_regex(self.sep2)}"
        has_key, has_value = (
            self.lines.str.contains(f"(?:^|{edge}){pl.escape_regex(text)}(?:{edge}|$)")
            if len(text) < _LONGEST_PATTERN
            else self.lines.str.contains(text, literal=True)
            for text in (key, value)
        )
        found = self.line_numbers.filter(has_key & has_value)
        return found[0] if len(found) else None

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
    numbers: pl.Series
    skipped: pl.Series
    sep: str = "\t"
    is_plain: bool = False
    is_quoted: bool = False


def read_source(content: Content, dialect: Dialect, warn: Warn) -> Source:
    warn = about(content.name, warn)
    dialect = _checked(dialect)
    sheet = _read_sheet(content, dialect, warn)
    if TEXT_MARKS in sheet.preamble:
        sheet = attrs.evolve(sheet, lines=without_marks(sheet.lines))
    header = declared_header(content.name, sheet.preamble)
    top = _find_top(sheet, dialect, warn)
    above, lines, numbers = sheet.lines[: top.length], sheet.lines[top.length :], sheet.numbers[top.length :]
    has_plain_header = sheet.is_plain or not dialect.header_hash
    is_dropped, comments = _find_comments(lines, sheet, dialect.header_hash, len(top.names), warn)
    if top.names and has_plain_header and (is_copy := lines == top.header_line).any():
        report(warn, lines.filter(is_copy), "Copies of the header, as in files that were joined, which were left out")
        is_dropped |= is_copy
    if len(above) and above[0].startswith(_FENCE):  # the table was copied out of Markdown
        is_dropped |= lines.str.strip_chars() == _FENCE
    if is_dropped.any():
        lines, numbers = lines.filter(~is_dropped), numbers.filter(~is_dropped)
    remarks = [sheet.skipped, above.filter(above != top.header_line), comments]
    if not content.is_cut and (is_total := _find_totals(lines, sheet, dialect, warn)) is not None:
        remarks.append(lines.filter(is_total))
        lines, numbers = lines.filter(~is_total), numbers.filter(~is_total)
    if top.names:
        header = header._replace(key_field=top.names[0], fields=tuple(top.names[1:]))
    elif not sheet.preamble:
        _report_no_header(lines, warn)
    left_out = pl.concat(remarks)
    is_scouts = bool(sheet.preamble or re.match(r"#\w", top.header_line))
    return Source(
        name=content.name,
        header=header,
        preamble=sheet.preamble,
        lines=lines,
        line_numbers=numbers,
        header_number=None if top.position is None else sheet.numbers[top.position],
        width=len(header.fields) if top.names or lines.is_empty() else lines[0].count("\t"),
        sep=sheet.sep,
        sep2=_choose_sep2(dialect.sep2, sheet.preamble.get("sep2"), warn),
        remarks=left_out.filter(left_out.str.strip_chars() != ""),
        warn=warn,
        is_quoted=sheet.is_quoted,
        has_text_pipes=not (is_scouts or dialect.sep2) and (has_plain_header or sheet.is_quoted),
    )


def _find_totals(lines: pl.Series, sheet: _Sheet, dialect: Dialect, warn: Warn) -> pl.Series | None:
    """Tell which lines are totals. A table with a preamble was written by a program, so all its rows are data."""
    if dialect.total_row:
        return pl.int_range(len(lines), eager=True) == len(lines) - 1
    if dialect.total_row is None and not sheet.preamble:
        return closing_rows(lines, sheet.is_plain or not dialect.header_hash, warn)
    return None


def read_top(path: Path, dialect: Dialect) -> Header:
    """Return a file's header, from as little of the file as reaches its first row."""
    size = _TOP_BYTES
    while True:
        content = read_content(path, top=size)
        source = read_source(content, dialect, lambda _: None)
        if len(source.lines) or not content.is_cut:
            return source.header._replace(sep2=source.value_separator)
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
        from scouthost_tsv.reading.parquet import parquet_lines

        return _part(parquet_lines(content, warn), None, "#")
    from scouthost_tsv.reading.workbook import workbook_lines

    lines = workbook_lines(content, sheet, warn, keeps_breaks=dialect.keeps_breaks)
    return attrs.evolve(_part(lines, dialect.skip, dialect.header_hash), is_plain=True)


def _part(lines: pl.Series, skip: int | None, marker: str) -> _Sheet:
    """Set the skipped lines and the preamble apart from the rest."""
    at = min(skip or 0, len(lines))
    skipped, lines = lines[:at], lines[at:]
    items = parse_preamble(lines[0], marker) if len(lines) else None
    numbers = pl.int_range(at + 1, at + 1 + len(lines), dtype=pl.UInt32, eager=True)
    return _Sheet({}, lines, numbers, skipped) if items is None else _Sheet(items, lines[1:], numbers[1:], skipped)


def _text_sheet(content: Content, dialect: Dialect, warn: Warn) -> _Sheet:
    marker = dialect.header_hash
    sheet = _part(text_lines(content, dialect.encoding), dialect.skip, marker)
    if is_misread_utf8(content, dialect.encoding):
        warn(f"It seems to be UTF-8, so as {dialect.encoding} its accents and signs are garbled. Leave out encoding.")
    preamble, lines, numbers = sheet.preamble, sheet.lines, sheet.numbers
    sep = preamble.get("sep", dialect.sep)
    if sep == separators.AUTO:
        sep = "\t" if preamble else separators.likeliest_separator(content.name, _sample(lines, marker or "#"))
    if sep == separators.SPACES and len(lines):
        return attrs.evolve(sheet, lines=separators.split_aligned(content.name, lines, numbers[0]), sep=sep)
    is_csv = sep == "," and "sep" not in preamble
    if len(lines) and (excel_hint := re.fullmatch("sep=(.)", lines[0])):
        sep, is_csv, lines, numbers = excel_hint[1], True, lines[1:], numbers[1:]
    top = [line for line in _sample(lines, marker or "#") if line.strip()]
    marked = next((at for at, line in enumerate(top) if not line.startswith(marker or "#")), len(top))
    top = top[max(marked - 1, 0) :]  # of the marked lines only the last, which may be the header
    if not preamble or sep != "\t":
        separators.check_separator(content.name, top, sep)
        separators.check_not_aligned(content.name, top, sep)
        separators.report_rival_separator(top, sep, warn)

    is_scout = bool(preamble or (marker and marked))
    has_quoted_names = bool(top) and top[0].startswith('"') and f'"{sep}"' in top[0]
    looks_like_csv = is_csv or (not is_scout and (sep == ";" or has_quoted_names))
    is_quoted = looks_like_csv if dialect.quoted is None else dialect.quoted
    may_be_quoted = dialect.quoted is None and not preamble and b'"' in content.data
    if may_be_quoted and not is_quoted:
        is_quoted = separators.only_quotes_explain(lines, sep, content.is_cut)
    if is_quoted:
        lines, positions = separators.unquote(
            content.name, lines, sep, content.is_cut, warn, keeps_breaks=dialect.keeps_breaks
        )
        numbers = numbers.gather(positions)
    else:
        lines = separators.to_tabs(lines, sep, warn, keeps_breaks=dialect.keeps_breaks)
        if may_be_quoted:
            separators.report_quotes(lines, warn)
    if looks_like_csv and top and top[0].count(f"{sep} ") == top[0].count(sep) > 0:
        lines = lines.str.replace_all("\t +", "\t")  # typed by hand, with a space after each comma
    if not preamble and (is_csv or not marker):
        lines = _without_left_margin(lines)
    return attrs.evolve(sheet, lines=lines, numbers=numbers, sep=sep, is_plain=is_csv, is_quoted=is_quoted)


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
        return Top(lines[0].removeprefix("#").split("\t"), lines[0], position=0, length=1)
    find = plain_top if sheet.is_plain or not marker else marked_top
    return find(lines, marker, dialect.skip is None and not sheet.preamble, warn) or Top()


def _find_comments(
    lines: pl.Series, sheet: _Sheet, marker: str, columns: int, warn: Warn
) -> tuple[pl.Series, pl.Series]:
    """Tell which lines are comments or blank, and return the comments too."""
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
        return is_dropped, lines.clear()
    comments = lines.filter(is_dropped)
    comments = comments.filter(comments.str.strip_chars() != "")
    if needs_marker:
        cells = comments.str.strip_chars_end().str.count_matches("\t", literal=True) + 1
        what = f"Lines that look like rows but start with {marker}, and so were skipped as comments"
        cure = f"If they are rows, {open_with('an empty header_hash')}."
        report(warn, comments.filter(cells >= max(columns, 2)), what, cure)
    return is_dropped, comments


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
