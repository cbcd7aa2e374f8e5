"""Tables as Parquet: the columns of `Table.to_polars`, with the preamble among the file's metadata."""

from __future__ import annotations

from pathlib import Path
from typing import IO

from scouthost_tsv.frames import to_frame
from scouthost_tsv.grid import Grid
from scouthost_tsv.preamble import format_preamble

METADATA_KEY = "scout_tsv_preamble"


def write_parquet(grid: Grid, target: Path | IO[bytes]) -> None:
    to_frame(grid).write_parquet(target, metadata={METADATA_KEY: format_preamble(grid.header)})
