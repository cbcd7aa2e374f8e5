"""The tasks' declarations. Their implementations, and polars, load on first use."""

from types import ModuleType
from typing import Any, Literal

from scouthost import CommandGroup, Context, Effect, InputFile, OutputFile, ResultType, Task, Workflow, hookimpl, task
from scouthost_tsv import hooks
from scouthost_tsv.choices import AnyCast, Cast, DateOrder, Merge, TableType
from scouthost_tsv.table import Table, load_table

# Scout's callers leave an input unset by passing an empty text. Schemas show only the first member of a union.
OptionalType = TableType | Literal[""] | None
OptionalCast = AnyCast | Literal[""] | None

_INSTRUCTIONS = (
    "Inspect a table with tsv_info, and turn a CSV, a workbook or an odd file into Scout TSV with tsv_read. Ask for a "
    "large result's path with return_path, pass that to the next tsv task, and keep the last with tsv_export. "
    "Read the warnings: they count what was dropped."
)


def _info_effect(
    new_key_field: object, rename_fields: object, cast: object, new_type: object, namespace: object, identifiers: object
) -> Effect:
    return "write" if any((new_key_field, rename_fields, cast, new_type, namespace, identifiers)) else "read"


@task(effect=_info_effect)
def tsv_info(
    context: Context,
    file: InputFile,
    key_field: str | None = None,
    fields: list[str] | None = None,
    type: OptionalType = None,
    sep: str = "\t",
    sep2: str | None = None,
    header_hash: str = "#",
    merge: Merge = "true",
    one2one: bool = False,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
    skip: int | None = None,
    quoted: bool | None = None,
    total_row: bool | None = None,
    new_key_field: str | None = None,
    rename_fields: list[str] | None = None,
    cast: Cast | Literal[""] | None = None,
    new_type: OptionalType = None,
    namespace: str | None = None,
    identifiers: str | None = None,
) -> dict[str, Any]:
    """Give a table's columns, type and size. Any input from new_key_field on changes a Scout TSV file in place.

    Args:
        file: Scout TSV, plain TSV, CSV, xlsx or Parquet; perhaps gzipped.
        key_field: The column to use as the key.
        fields: The columns to keep, in order.
        type: Open it as this type, not the one that it declares.
        sep: What separates cells; a comma reads CSV, and the word spaces reads aligned columns.
        sep2: What separates the values in a cell; by default what the file declares, or |.
        header_hash: What the header line starts with; empty if it is simply the first line.
        merge: false keeps only the last row of a repeated key. Otherwise its rows are gathered, or refused by a list.
        one2one: When re-keying, give each key only the values in its own position.
        encoding: The file's encoding, such as cp1252 or utf-16.
        sheet: A workbook's sheet, by name or by number from 1.
        skip: Lines above the header. By default a title is recognised.
        quoted: Whether cells may be in CSV quotes. By default they may in a CSV file.
        total_row: Whether the last row is a total, to leave out. By default one is recognised.
        new_key_field: Rename the key column.
        rename_fields: A new name for each field.
        cast: Declare the values to be integers or floats.
        new_type: Convert the table to this type.
        namespace: Record what the identifiers belong to, such as an organism.
        identifiers: Record the path of an identifier file.
    """
    from scouthost_tsv.header import Labels
    from scouthost_tsv.options import Dialect, Opening
    from scouthost_tsv.tasks.info import Update, info

    dialect = Dialect(sep, sep2, header_hash, encoding, sheet, skip, quoted, total_row)
    opening = Opening(key_field, fields, type=type or None, merge=merge, one2one=one2one)
    update = Update(Labels(new_key_field, rename_fields, namespace, identifiers), new_type or None, cast or None)
    return info(context, file, dialect, opening, update)


@task
def tsv_read(
    context: Context,
    file: InputFile,
    keys: list[str] | None = None,
    key_field: str | None = None,
    fields: list[str] | None = None,
    field: str | None = None,
    type: OptionalType = "double",
    sep: str = "\t",
    sep2: str | None = None,
    header_hash: str = "#",
    cast: OptionalCast = None,
    select: str | None = None,
    grep: str | None = None,
    merge: Merge = "true",
    one2one: bool = False,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
    skip: int | None = None,
    quoted: bool | None = None,
    total_row: bool | None = None,
    new_key_field: str | None = None,
    rename_fields: list[str] | None = None,
    namespace: str | None = None,
    identifiers: str | None = None,
    persist: bool = False,
) -> Table:
    """Read a table file, perhaps re-keyed, filtered or converted, as the Scout TSV that the other tsv tasks take.

    Args:
        file: Scout TSV, plain TSV, CSV, xlsx or Parquet; perhaps gzipped.
        keys: Keep only these keys, sorted.
        key_field: The column to use as the key.
        fields: The columns to keep, in order.
        field: The one column to keep.
        type: A row is one value (single), a value a field (list), a list of values (flat) or a list a field (double).
        sep: What separates cells; a comma reads CSV, and the word spaces reads aligned columns.
        sep2: What separates the values in a cell; by default what the file declares, or |.
        header_hash: What the header line starts with; empty if it is simply the first line.
        cast: Read columns of numbers as such. decimal_point reads $1,200.5 and 2.5%, and decimal_comma 1.200,5.
        select: Keep the rows whose key or any value is exactly this. Field=value looks in one column.
        grep: Keep the lines in which this regular expression matches.
        merge: false keeps only the last row of a repeated key. Otherwise its rows are gathered, or refused by a list.
        one2one: When re-keying, give each key only the values in its own position.
        encoding: The file's encoding, such as cp1252 or utf-16.
        sheet: A workbook's sheet, by name or by number from 1.
        skip: Lines above the header. By default a title is recognised.
        quoted: Whether cells may be in CSV quotes. By default they may in a CSV file.
        total_row: Whether the last row is a total, to leave out. By default one is recognised.
        new_key_field: Rename the key column.
        rename_fields: A new name for each field.
        namespace: Record what the identifiers belong to, such as an organism.
        identifiers: Record the path of an identifier file.
        persist: Also keep the result as table.parquet, among the job's files.
    """
    from scouthost_tsv.header import Labels
    from scouthost_tsv.options import Dialect, Opening
    from scouthost_tsv.tasks.reading import read

    dialect = Dialect(sep, sep2, header_hash, encoding, sheet, skip, quoted, total_row)
    opening = Opening(
        key_field, fields, field, type or "double", cast or None, merge, one2one, select, grep, keys or None
    )
    return read(context, file, dialect, opening, Labels(new_key_field, rename_fields, namespace, identifiers), persist)


@task
def tsv_query(
    context: Context,
    file: InputFile,
    keys: list[str],
    key_field: str | None = None,
    fields: list[str] | None = None,
    field: str | None = None,
    column: str | None = None,
    type: OptionalType = None,
    cast: OptionalCast = None,
    merge: Merge = "true",
    one2one: bool = False,
) -> dict[str, Any]:
    """Look up keys in a Scout TSV file. Answers come in the order asked, and missing keys are listed.

    Args:
        file: The table.
        keys: The exact keys.
        key_field: The column in which to look for them.
        fields: The columns to keep, in order.
        field: The one column to keep; each answer is then a single value.
        column: Answer with only this field's values; key answers with the key.
        type: Open it as this type, not the one that it declares.
        cast: Give values as numbers. decimal_point reads $1,200.5 and 2.5%, and decimal_comma 1.200,5.
        merge: false keeps only the last row of a repeated key. Otherwise its rows are gathered, or refused by a list.
        one2one: When re-keying, give each key only the values in its own position.
    """
    from scouthost_tsv.options import Opening
    from scouthost_tsv.tasks.reading import query

    opening = Opening(key_field, fields, field, type or None, cast or None, merge, one2one)
    return query(context, file, keys, opening, column)


@task(effect="write")
def tsv_edit(
    context: Context,
    file: OutputFile,
    key: str,
    field: str | None = None,
    value: str | int | float | None = None,
    row: str | list[Any] | None = None,
    type: OptionalType = None,
) -> Table:
    """Change one cell or one row of a Scout TSV file in place, and no other line. Return the new table.

    Args:
        file: The table.
        key: The row's key, which must be on exactly one line.
        field: The cell's field, by its exact name. It goes with value.
        value: The cell's new text; in a double table, | separates values.
        row: Instead, the whole new row as JSON: "a" (single), ["a", "b"] (list, flat) or [["a"], ["b"]] (double).
        type: Open it as this type, not the one that it declares.
    """
    import json

    from scouthost_tsv.tasks.editing import edit

    row = json.dumps(row) if isinstance(row, list) else row
    text = None if value is None else str(value)
    return edit(context, file, key, field or None, text, row or None, type or None)


@task
def tsv_merge(
    context: Context, left: InputFile, right: InputFile, strategy: Literal["replace", "zip"] = "replace"
) -> Table:
    """Combine the rows of two Scout TSV files that have the same columns, type and metadata.

    Args:
        left: The table whose keys come first.
        right: The other.
        strategy: For a key in both, take the right row, or append its values to the left's (double tables only).
    """
    from scouthost_tsv.tasks.merging import merge

    return merge(context, left, right, zips=strategy == "zip")


@task
def tsv_attach(
    context: Context,
    source: InputFile,
    other: InputFile,
    match_key: str,
    other_key: str,
    fields: list[str] | None = None,
    one2one: bool = True,
) -> Table:
    """Add fields of another Scout TSV file to a table, as a left join: a row with no match gets empty cells.

    Args:
        source: The table whose rows are kept.
        other: The table that has the new fields.
        match_key: The key or field of source to match.
        other_key: The key or field of other that it must equal. Its values may not repeat.
        fields: The fields of other to add; by default all but other_key.
        one2one: Where an other_key cell has several values, give each only the values in its position.
    """
    from scouthost_tsv.tasks.attaching import attach

    return attach(context, source, other, match_key, other_key, fields, one2one)


@task
def tsv_translate(
    context: Context,
    file: InputFile,
    field: str,
    target_format: str,
    identifiers: InputFile,
    type: OptionalType = None,
    key_field: str | None = None,
    fields: list[str] | None = None,
    one2one: bool = False,
) -> Table:
    """Translate the identifiers in one column of a Scout TSV file. Each takes its first match; unmapped ones go.

    Args:
        file: The table.
        field: The key or field to translate, which identifiers must have as a column too.
        target_format: The column of identifiers to translate to.
        identifiers: A table whose column names are formats.
        type: Open it as this type, not the one that it declares.
        key_field: The column to use as the key.
        fields: The columns to keep, in order.
        one2one: When re-keying, give each key only the values in its own position.
    """
    from scouthost_tsv.options import Opening
    from scouthost_tsv.tasks.translating import translate

    opening = Opening(key_field, fields, type=type or None, one2one=one2one)
    return translate(context, file, opening, field, target_format, identifiers)


@task
def tsv_sort(
    context: Context,
    file: InputFile,
    column: str = "key",
    direction: Literal["ascending", "descending"] = "ascending",
    page: int = 1,
    page_size: int | None = None,
    cast: OptionalCast = None,
    just_keys: bool = False,
    date_order: DateOrder | Literal[""] | None = None,
) -> dict[str, Any]:
    """Sort a Scout TSV file by its key or by a field's first value, and give one page of it.

    Numbers sort as numbers, dates and times by time, and empty cells last.

    Args:
        file: The table.
        column: A field, or key.
        direction: The order.
        page: Which page, from 1.
        page_size: Rows a page; by default all.
        cast: Insist on numbers, and say how they are written. decimal_point is $1,200.5; decimal_comma 1.200,5.
        just_keys: Give the page's keys, not its Scout TSV text.
        date_order: How to read dates such as 01/02/2024, where the column does not show it.
    """
    from scouthost_tsv.tasks.sorting import sort

    return sort(context, file, column or "key", direction, page, page_size, cast or None, just_keys, date_order or None)


@task(effect="write")
def tsv_export(
    context: Context,
    target: OutputFile,
    file: InputFile | None = None,
    job: str | None = None,
    format: Literal["scout", "tsv", "csv", "parquet"] | None = None,
    overwrite: bool = False,
    escape_formulas: bool = True,
) -> dict[str, Any]:
    """Save a table, a frame or a query's answer into the project, as Scout TSV, plain TSV, CSV or Parquet.

    Args:
        target: The new file. A name that ends in .gz is gzipped.
        file: A table, or the path of a job's result.
        job: Instead, a job's id. Its result is a table, a frame, a page from tsv_sort, or a JSON array of objects.
        format: By default csv or parquet if the name ends so; else scout, but tsv (plain) for a job's frame.
        overwrite: Replace an existing file.
        escape_formulas: Put an apostrophe before text such as =1+1, which a spreadsheet would run.
    """
    from scouthost_tsv.tasks.exporting import export

    return export(context, file, job, target, format, overwrite, escape_formulas)


@hookimpl
def scouthost_tasks() -> list[Workflow]:
    tasks: list[Task[..., Any]] = [
        tsv_info,
        tsv_read,
        tsv_query,
        tsv_edit,
        tsv_merge,
        tsv_attach,
        tsv_translate,
        tsv_sort,
        tsv_export,
    ]
    return [Workflow("ComputerUse", tasks, instructions=_INSTRUCTIONS)]


@hookimpl
def scouthost_result_types() -> list[ResultType]:
    return [ResultType("tsv", Table, "tsv", Table.save, load_table)]


@hookimpl
def scouthost_commands() -> list[CommandGroup]:
    return [CommandGroup("tsv", "ComputerUse", "Read, query, join and export tables.")]


@hookimpl
def scouthost_hookspecs() -> list[ModuleType]:
    return [hooks]
