"""Saving and loading polars frames. Every command loads this module, so its functions import what they need."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from scouthost import TaskError
from scouthost_frames.frame_file import FrameFile

if TYPE_CHECKING:
    import polars as pl


def save_frame(value: object, path: Path) -> None:
    if isinstance(value, FrameFile):
        import shutil

        source = Path(value.path)
        is_the_jobs_own = source.parent.suffix == ".files" and source.parent.parent == path.parent
        (os.replace if is_the_jobs_own and not source.is_symlink() else shutil.copyfile)(source, path)
        return
    import polars as pl

    if not isinstance(value, pl.DataFrame | pl.LazyFrame):
        raise wrong_result(value, "a polars frame")
    if objects := [name for name, dtype in value.collect_schema().items() if dtype == pl.Object]:
        raise TaskError(f"its column {objects[0]!r} holds Python objects, which cannot be stored. Convert them.")
    if isinstance(value, pl.LazyFrame):
        value.sink_parquet(path)
    else:
        # One chunk, so that equal frames give equal bytes however they were put together.
        value.rechunk().write_parquet(path)


def load_frame(path: Path) -> pl.DataFrame:
    return load_lazy_frame(path).collect()


def load_lazy_frame(path: Path) -> pl.LazyFrame:
    from scouthost_tsv import scan_frame

    return scan_frame(path)


def wrong_result(value: object, wanted: str) -> TaskError:
    found = f"{type(value).__module__.partition('.')[0]}.{type(value).__name__}".removeprefix("builtins.")
    return TaskError(f"it returned {found}, but is annotated to return {wanted}. Change one of them.")
