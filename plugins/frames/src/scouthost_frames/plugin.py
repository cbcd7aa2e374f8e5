"""The result types and the task that reads a frame. Each library loads only when a value of its own is at hand."""

from pathlib import Path
from typing import Literal

from scouthost import Context, InputFile, ResultType, TaskError, Workflow, hookimpl, task
from scouthost_frames.figures import save_figure
from scouthost_frames.frame_file import FrameFile
from scouthost_frames.polars_frames import load_frame, load_lazy_frame, save_frame


@task
def frame_read(
    context: Context,
    file: InputFile,
    sep: str | None = None,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
    skip: int | None = None,
    quoted: bool | None = None,
    total_row: bool | None = None,
    cast: Literal["decimal_point", "decimal_comma"] | None = None,
    date_order: Literal["day_first", "month_first"] | None = None,
    text: list[str] | None = None,
) -> FrameFile:
    """Read a data file as a frame, with a type for each column. Most files need no input but their path.

    Args:
        file: CSV, TSV, xlsx, Parquet or JSON; perhaps gzipped.
        sep: What separates cells, if the file does not show it. The word spaces reads aligned columns.
        encoding: The file's encoding, such as cp1252 or utf-16.
        sheet: A workbook's sheet, by name or by number from 1.
        skip: Lines above the header. By default a title is recognised.
        quoted: Whether cells may be in CSV quotes. By default they may in a CSV file.
        total_row: Whether the last row is a total, to leave out. By default one is recognised.
        cast: How to read 1.200 and 1,200. decimal_point is $1,200.5, and decimal_comma 1.200,5.
        date_order: How to read dates such as 01/02/2024, where the column does not show it.
        text: Columns to keep as text, whatever they look like.
    """
    from scouthost_tsv import scan_frame

    frame = scan_frame(
        file,
        sep=sep or None,
        encoding=encoding,
        sheet=sheet,
        skip=skip,
        quoted=quoted,
        total_row=total_row,
        cast=cast,
        date_order=date_order,
        text=text or (),
        warn=context.warn,
    )
    saved = context.files / "frame.parquet"
    frame.sink_parquet(saved)
    return FrameFile(saved)


def _save_pandas(value: object, path: Path) -> None:
    from scouthost_frames.pandas_frames import save_pandas

    save_pandas(value, path)


def _load_pandas(path: Path) -> object:
    try:
        from scouthost_frames.pandas_frames import load_pandas
    except ModuleNotFoundError as error:
        raise TaskError(
            f"The result is a pandas frame, but this process cannot import {error.name}. Install pandas here too, or "
            "call execute() and read the Parquet file job.path, as polars.read_parquet does."
        ) from None
    return load_pandas(path)


def _preview(path: Path) -> str:
    from scouthost_frames.previews import preview

    return preview(path)


@hookimpl
def scouthost_tasks() -> list[Workflow]:
    return [Workflow("ComputerUse", [frame_read], gives_way=True)]


@hookimpl
def scouthost_result_types() -> list[ResultType]:
    return [
        ResultType("frame", (FrameFile, "polars.DataFrame"), "parquet", save_frame, load_frame, preview=_preview),
        ResultType("lazy_frame", "polars.LazyFrame", "parquet", save_frame, load_lazy_frame, preview=_preview),
        ResultType("pandas_frame", "pandas.DataFrame", "parquet", _save_pandas, _load_pandas, preview=_preview),
        # Only a pickle could bring a figure back, so its callers get the picture's path.
        ResultType("figure", "matplotlib.figure.Figure", "png", save_figure, Path),
    ]
