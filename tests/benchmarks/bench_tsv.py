"""The tsv tasks as whole processes, beside a process in which polars reads the same file and writes it back.

`--small` leaves out the tables of ten million rows.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.bench import race, report
from support.cli import SCOUTHOST

ROWS = 1_000_000
GROWTH = 10
TARGETS = {"read": 2, "attach": 3, "sort": 1.6, "query": 1.2}

# In a process of its own, since a child's peak memory starts from its parent's.
MAKE_TABLES = """
import sys
import polars as pl

rows, row = int(sys.argv[1]), pl.col("row")
# Every tenth row repeats the key of some other row.
gene = pl.when(row % 10 == 9).then(row.hash(0) % (rows // 10) * 10).otherwise(row).cast(pl.Int64)
for file, names, seed in (("a.tsv", "Drug Score Tissue Purity", 10), ("b.tsv", "Alias Start Band Depth", 20)):
    cells = [
        pl.format("drug{}|drug{}", row.hash(seed) % 5000, row.hash(seed + 1) % 5000),
        row.hash(seed + 2) % 100_000,
        pl.format("t{}", row.hash(seed + 3) % 40),
        row.hash(seed + 4) % 1000 / 1000,
    ]
    pl.LazyFrame({"row": pl.int_range(rows, eager=True).shuffle(seed)}).select(
        ("ENSG" + gene.cast(pl.String).str.zfill(11)).alias("#Gene"),
        *(cell.alias(name) for cell, name in zip(cells, names.split())),
    ).sink_csv(file, separator="\\t")
"""
FLOOR = """
import polars as pl

pl.read_csv("a.tsv", separator="\\t", infer_schema=False, quote_char=None).write_csv("var/copy.tsv", separator="\\t")
"""
INPUTS = {
    "read": {"file": "a.tsv"},
    "attach": {"source": "a.tsv", "other": "b.tsv", "match_key": "Gene", "other_key": "Gene"},
    "sort": {"file": "a.tsv", "column": "Score", "cast": "to_i", "page": 3, "page_size": 50},
    "query": {"file": "a.tsv", "keys": [f"ENSG{number:011}" for number in range(0, ROWS, ROWS // 10)]},
}


class Runner:
    """Runs a command in a project that has no jobs or digests yet, and notes its peak memory."""

    def __init__(self, root, command):
        self.root, self.command, self.peak_bytes = root, command, 0

    def __call__(self):
        # Moved aside, because deleting the last run's output is no part of this one.
        (self.root / "var").rename(self.root / "old" / str(time.monotonic_ns()))
        (self.root / "var").mkdir()
        child = subprocess.Popen(self.command, cwd=self.root, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        assert child.returncode == 0, self.command
        self.peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def project(root, rows):
    for folder in ("var", "old"):
        (root / folder).mkdir(parents=True)
    subprocess.run([sys.executable, "-c", MAKE_TABLES, str(rows)], cwd=root, check=True)
    return {
        task: Runner(root, [SCOUTHOST, "tsv", task, "--return-path", "--inputs", json.dumps(inputs)])
        for task, inputs in INPUTS.items()
    }


def report_memory(root, task, runner, rows):
    size = sum((root / value).stat().st_size for value in INPUTS[task].values() if value in ("a.tsv", "b.tsv"))
    label = f"tsv_{task}, {rows:,} rows: peak memory / size of inputs"
    report(label, runner.peak_bytes / 1e6, size / 1e6, at_most=20, unit="MB")


def timed(runner):
    start = time.perf_counter()
    runner()
    return time.perf_counter() - start


def main(scratch):
    small = scratch / "small"
    runners = project(small, ROWS)
    floor, *times = race(Runner(small, [sys.executable, "-c", FLOOR]), *runners.values(), rounds=5)
    seconds = dict(zip(runners, times, strict=True))
    for task in runners:
        report(f"tsv_{task}, {ROWS:,} rows / polars read and write", seconds[task], floor, at_most=TARGETS[task])
    for task, runner in runners.items():
        report_memory(small, task, runner, ROWS)
    shutil.rmtree(small)
    if "--small" in sys.argv:
        return

    large = scratch / "large"
    runners = project(large, GROWTH * ROWS)
    for task, runner in runners.items():
        elapsed = timed(runner)
        # Linear, with a fifth to spare: hash tables of this size no longer fit the processor's caches.
        report(f"tsv_{task}, {GROWTH * ROWS:,} rows / {ROWS:,} rows", elapsed, seconds[task], at_most=1.2 * GROWTH)
        report_memory(large, task, runner, GROWTH * ROWS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
