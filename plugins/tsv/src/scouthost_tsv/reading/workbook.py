"""From a spreadsheet to lines."""

from __future__ import annotations

import re
import string

import fastexcel
import polars as pl

from scouthost import ParameterError, suggest
from scouthost_tsv.losses import report
from scouthost_tsv.options import Warn
from scouthost_tsv.reading.cell_formats import formatted_cells
from scouthost_tsv.reading.content import Content
from scouthost_tsv.reading.lines import LINE
from scouthost_tsv.reading.separators import without_breaks
from scouthost_tsv.reading.xlsx import sheet_parts

_ERROR = rb'<c r="(\w+)"[^>]* t="e"'
# Libraries such as openpyxl save a formula without its value. One that gave an empty text is marked t="str".
_BARE_FORMULA = rb'<c r="(\w+)"(?![^>]* t="str")[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
_FORMATS_UNREAD = (
    "The formats of its cells could not be read, so a duration may have become a date, and 004 may have become 4. "
    "Save it as xlsx from a spreadsheet program."
)


def workbook_lines(content: Content, sheet: str, warn: Warn) -> pl.Series:
    try:
        workbook = fastexcel.read_excel(content.data)
        name = _choose_sheet(content.name, workbook.sheet_names, sheet, warn)
        # Without skip_rows, empty rows at the top go, and `skip` would not count rows as the sheet numbers them.
        loaded = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        texts = loaded.to_polars()
        numbers = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except fastexcel.FastExcelError as error:
        raise ParameterError(
            f"{content.name} cannot be read as a workbook ({str(error).splitlines()[0]}). Save it again as xlsx "
            "without a password or, if it is a zip archive, unpack it."
        ) from None
    parts = sheet_parts(content.data, name)
    if parts:
        _report_cells_without_value(parts.xml, warn)
    if texts.is_empty():
        return pl.Series(LINE, [], pl.String)
    # Empty columns at the left are not loaded, so a column's position is not its place in the sheet.
    letters = [_letters(column.absolute_index) for column in loaded.selected_columns]
    columns = {letter: _exact(text, numbers[text.name]) for letter, text in zip(letters, texts, strict=True)}
    formatted = formatted_cells(parts, warn) if parts else None
    if formatted is None or formatted["address"].has_nulls():
        warn(_FORMATS_UNREAD)
    else:
        _overwrite(columns, formatted)
    cells = pl.DataFrame({letter: without_breaks(column, warn) for letter, column in columns.items()})
    return cells.select(pl.concat_str(pl.all().fill_null(""), separator="\t").alias(LINE)).to_series()


def _letters(column: int) -> str:
    """A, B, ... Z, AA, ... for 0, 1, ..."""
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def _overwrite(columns: dict[str, pl.Series], cells: pl.DataFrame) -> None:
    address = pl.col("address")
    places = cells.select(
        "text",
        letter=address.str.strip_chars_end(string.digits),
        row=address.str.strip_chars_start(string.ascii_uppercase).cast(pl.Int64) - 1,
    )
    for (letter,), column in places.sort("row").group_by("letter"):
        columns[letter] = columns[letter].scatter(column["row"], column["text"])


def _choose_sheet(file: str, sheets: list[str], wanted: str, warn: Warn) -> str:
    if wanted in sheets:
        return wanted
    if not wanted:
        report(warn, sheets[1:], f"Only the sheet {sheets[0]!r} was read. Other sheets", "Choose one with sheet.")
        return sheets[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
        return sheets[int(wanted) - 1]
    raise ParameterError(f"{file} has no sheet {wanted!r}. {suggest(wanted, sheets)}")


def _exact(text: pl.Series, number: pl.Series) -> pl.Series:
    """fastexcel rounds a number to nine decimals when it makes text of it, gives dates a time and times a date."""
    was_rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
    exact = number.cast(pl.String).zip_with(was_rounded, text)
    return exact.str.replace(r"^1899-12-3[01] (\d\d:.*)$|^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}${2}")


def _report_cells_without_value(xml: bytes, warn: Warn) -> None:
    """fastexcel reads these as empty cells, and says nothing."""

    def addresses(pattern: bytes) -> list[str]:
        return [address.decode() for address in re.findall(pattern, xml)]

    report(warn, addresses(_ERROR), "Cells with an error such as #DIV/0!, which were read as empty")
    if b"<f" in xml:
        what = "Formulas that were never calculated, which were read as empty"
        report(warn, addresses(_BARE_FORMULA), what, "Open the workbook in a spreadsheet program, and save it.")
