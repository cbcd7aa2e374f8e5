"""From a spreadsheet to lines."""

from __future__ import annotations

import string

import fastexcel
import polars as pl

from scouthost import ParameterError, suggest
from scouthost_tsv.breaks import without_breaks
from scouthost_tsv.growth import check_growth
from scouthost_tsv.losses import report, tally
from scouthost_tsv.options import Warn
from scouthost_tsv.reading.cell_formats import formatted_cells
from scouthost_tsv.reading.content import Content
from scouthost_tsv.reading.lines import LINE
from scouthost_tsv.reading.xlsx import SheetParts, sheet_parts

_FORMATS_UNREAD = (
    "The formats of its cells could not be read, so a duration may have become a date, and 004 may have become 4. "
    "Save it as xlsx from a spreadsheet program."
)


def workbook_lines(content: Content, sheet: str, warn: Warn, *, keeps_breaks: bool) -> pl.Series:
    try:
        workbook = fastexcel.read_excel(content.data)
        loaded = _choose_sheet(content.name, workbook, sheet, warn)
        texts = loaded.to_polars()
        numbers = _load(workbook, loaded.name, "float").to_polars()
    except fastexcel.FastExcelError as error:
        raise ParameterError(
            f"{content.name} cannot be read as a workbook ({str(error).splitlines()[0]}). Save it again as xlsx "
            "without a password or, if it is a zip archive, unpack it."
        ) from None
    parts = sheet_parts(content.data, loaded.name)
    if parts:
        report(warn, parts.errors(), "Cells with an error such as #DIV/0!, which were read as empty")
    if texts.is_empty():
        return pl.Series(LINE, [], pl.String)
    # Empty columns at the left are not loaded, so a column's position is not its place in the sheet.
    letters = [_letters(column.absolute_index) for column in loaded.selected_columns]
    formatted = formatted_cells(parts, warn) if parts else None
    if formatted is not None and formatted["address"].has_nulls():
        formatted = None
    columns = {letter: _exact(text, numbers[text.name]) for letter, text in zip(letters, texts, strict=True)}
    if formatted is None:
        warn(_FORMATS_UNREAD)
        columns = {letter: _without_padding(column) for letter, column in columns.items()}
    else:
        _overwrite(columns, formatted)
    if parts:
        _empty_uncalculated(columns, parts, warn)
        _fill_merged(columns, parts)
    cells = pl.DataFrame(
        {letter: without_breaks(column, warn, keeps_breaks=keeps_breaks) for letter, column in columns.items()}
    )
    return cells.select(pl.concat_str(pl.all().fill_null(""), separator="\t").alias(LINE)).to_series()


def _load(workbook: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
    # Without skip_rows, empty rows at the top go, and `skip` would not count rows as the sheet numbers them.
    return workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)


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
    _put(columns, places)


def _put(columns: dict[str, pl.Series], places: pl.DataFrame) -> None:
    """Write each `text` at its `letter` and `row`."""
    for (letter,), column in places.sort("row").group_by("letter"):
        columns[letter] = columns[letter].scatter(column["row"], column["text"])


def _choose_sheet(file: str, workbook: fastexcel.ExcelReader, wanted: str, warn: Warn) -> fastexcel.ExcelSheet:
    names = workbook.sheet_names
    if wanted in names:
        return _load(workbook, wanted, "string")
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return _load(workbook, names[int(wanted) - 1], "string")
    if wanted:
        raise ParameterError(f"{file} has no sheet {wanted!r}. {suggest(wanted, names)}")
    hidden = []
    for name in names:
        sheet = _load(workbook, name, "string")
        if not sheet.width:  # an empty sheet, or a chart
            continue
        if sheet.visible == "visible":
            others = [other for other in names if other != name]
            report(warn, others, f"Only the sheet {name!r} was read. Other sheets", "Choose one with sheet.")
            return sheet
        hidden.append(name)
    if hidden:
        raise ParameterError(f"{file} has cells only in hidden sheets: {tally(hidden)}. Choose one with sheet.")
    return _load(workbook, names[0], "string")


def _exact(text: pl.Series, number: pl.Series) -> pl.Series:
    """fastexcel rounds a number to nine decimals when it makes text of it."""
    was_rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
    return number.cast(pl.String).zip_with(was_rounded, text)


def _without_padding(texts: pl.Series) -> pl.Series:
    """fastexcel gives dates a time and times a date. Where formats are read, they spell such cells instead."""
    return texts.str.replace(r"^1899-12-3[01] (\d\d:.*)$|^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}${2}")


def _empty_uncalculated(columns: dict[str, pl.Series], parts: SheetParts, warn: Warn) -> None:
    if ranges := parts.uncalculated_formulas():
        what = "Formulas that were never calculated, which were read as empty"
        report(warn, ranges, what, "Recalculate the workbook in a spreadsheet program, and save it.")
        _put(columns, _cells_of(ranges, columns).with_columns(text=pl.lit(None, pl.String)))


def _fill_merged(columns: dict[str, pl.Series], parts: SheetParts) -> None:
    """Give a merged cell's value to each place that it covers."""
    if not (ranges := parts.merged_ranges()):
        return
    sheet = pl.DataFrame(columns)
    cells = _cells_of(ranges, columns)
    values = pl.concat(list(columns.values()), rechunk=True)
    cells = cells.with_columns(text=values.gather(cells["first_column"] * len(sheet) + cells["first_row"]))
    # A cell that is alone in its row is a title or a note. Spread across, it would pass for a header.
    filled = sheet.select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
    is_alone = filled.gather(cells["first_row"]) == 1
    cells = cells.filter(~is_alone | (cells["column"] == cells["first_column"])).drop_nulls("text")
    size = cells["text"].str.len_bytes().cast(pl.Int64).sum()
    check_growth(size, [sheet], "merged cells are repeated in each place that they cover", "Unmerge the largest.")
    _put(columns, cells)


def _cells_of(ranges: list[str], columns: dict[str, pl.Series]) -> pl.DataFrame:
    """List the `letter`, `column` and `row` of the loaded cells in these ranges, each with its range's first."""
    letters = pl.Series(list(columns))
    height = len(columns[letters[0]])
    pattern = r"^(?<left>[A-Z]+)(?<top>[0-9]{1,9})(?::(?<right>[A-Z]+)(?<bottom>[0-9]{1,9}))?$"
    corners = pl.Series(ranges).str.extract_groups(pattern).struct.unnest()

    def position(letter: pl.Expr) -> pl.Expr:
        return letter.replace_strict(letters, range(len(letters)), default=None, return_dtype=pl.Int64)

    spans = corners.select(
        first_column=position(pl.col("left")),
        first_row=pl.col("top").cast(pl.Int64) - 1,
        last_column=position(pl.coalesce("right", "left")).fill_null(len(letters) - 1),
        end_row=pl.coalesce("bottom", "top").cast(pl.Int64).clip(upper_bound=height),
    ).filter(pl.col("first_column") <= pl.col("last_column"), pl.col("first_row").is_between(0, pl.col("end_row") - 1))
    area = (pl.col("last_column") - pl.col("first_column") + 1) * (pl.col("end_row") - pl.col("first_row"))
    if spans.select(area.sum()).item() > height * len(letters):
        raise ParameterError("The sheet has ranges of cells that overlap. Save it again from a spreadsheet program.")
    cells = spans.with_columns(column=pl.int_ranges("first_column", pl.col("last_column") + 1)).explode("column")
    cells = cells.with_columns(row=pl.int_ranges("first_row", "end_row")).explode("row")
    return cells.with_columns(letter=letters.gather(cells["column"]))
