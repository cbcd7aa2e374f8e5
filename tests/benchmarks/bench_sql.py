"""sql_query as a whole process, beside a process in which DuckDB reads the same file and answers the same query."""

import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

from support.bench import race, report
from support.cli import SCOUTHOST

ROWS = 10_000_000
QUERY = "SELECT species, island, count(*) AS birds, avg(mass) AS mass FROM birds GROUP BY ALL ORDER BY ALL"
PEER = """
import sys
import duckdb

duckdb.sql(sys.argv[1]).write_parquet("peer.parquet")
"""


def write_birds(root):
    row = pl.col("row")
    birds = pl.LazyFrame({"row": pl.int_range(ROWS, eager=True)}).select(
        ring=pl.format("R{}", row),
        species=pl.format("species{}", row.hash(1) % 100),
        island=pl.format("island{}", row.hash(2) % 10),
        mass=(row.hash(3) % 40_000 + 20_000) / 10,
        eggs=row.hash(4) % 4,
    )
    birds.sink_csv(root / "birds.csv")
    birds.sink_parquet(root / "birds.parquet")


def compare(root, file):
    command = [SCOUTHOST, "workflow", "task", "ComputerUse", "sql_query", "--return-path", "--files", file]
    answers = []

    def ours():
        # Without its record of digests, it must hash the file too, as it does for a file that it has not seen.
        if answers:
            (root / "var").rename(root / f"var-{file}-{len(answers)}")
        answers.append(subprocess.check_output([*command, "--query", QUERY], cwd=root, text=True).strip())

    def peer():
        query = QUERY.replace("FROM birds", f"FROM '{file}'")
        subprocess.run([sys.executable, "-c", PEER, query], cwd=root, check=True)

    through_us, alone = race(ours, peer, rounds=3)
    assert_frame_equal(pl.read_parquet(answers[-1]), pl.read_parquet(root / "peer.parquet"))
    report(f"sql_query, a group-by over {ROWS:,} rows, {file} / DuckDB", through_us, alone, at_most=1.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_birds(Path(folder))
        for name in ("birds.csv", "birds.parquet"):
            compare(Path(folder), name)
