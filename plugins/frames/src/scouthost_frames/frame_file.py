"""A frame that is already on disk. Every command loads this, so it imports no library."""

from pathlib import Path
from typing import NamedTuple


class FrameFile(NamedTuple):
    """A Parquet file that a task returns as its frame, which may be larger than memory.

    A file in `context.files` is moved into the result's place, and any other is copied. Callers get a polars frame.
    """

    path: Path
