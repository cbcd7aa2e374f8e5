"""Tasks that take and return frames and figures, through each door."""

import json
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest

from scouthost import ParameterError, TaskError
from support.files import write_files
from support.mcp import serve
from support.projects import write_workflow

BIRDS = "ring,kind,mass\n007,a,1.5\n008,b,NA\n009,a,2.5\n"
TASKS = """
import pandas as pd
import polars as pl
from matplotlib.figure import Figure

@task
def same(rows: pl.DataFrame) -> pl.DataFrame:
    return rows

@task
def heavy(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.filter(pl.col("mass") > 2)

@task
def means(birds: Annotated[pd.DataFrame, Dep(same)]) -> pd.DataFrame:
    return birds.groupby("kind")[["mass"]].mean()

@task
def turned(table: pd.DataFrame) -> pd.DataFrame:
    return table.T

@task
def wrong() -> pl.DataFrame:
    return pd.DataFrame()

@task
def plot(table: Annotated[pd.DataFrame, Dep(means)]) -> Figure:
    return table.plot.bar(ax=Figure().subplots()).figure

@task(extension="svg")
def drawing() -> Figure:
    return Figure().subplots().figure
"""
MEANS = "2 rows, 2 columns\nkind | mass\nString | Float64\na | 2.0\nb | null\nStored in "


@pytest.fixture
def job(root, host):
    """Makes jobs that run in the test's own process, as under `project_host`, which saves starting a worker."""
    write_workflow(root, TASKS)
    write_files(root, {"birds.csv": BIRDS})
    host.project.run_here()
    return lambda task, **inputs: host.job("W", task, **inputs)


def test_a_polars_frame_keeps_its_rows_and_types(job):
    schema = {
        "size": pl.Enum(["low", "high"]),
        "kind": pl.Categorical,
        "price": pl.Decimal(10, 2),
        "seen": pl.Datetime("ns", "Europe/Madrid"),
        "lasted": pl.Duration("ms"),
        "at": pl.Time,
        "pair": pl.Array(pl.UInt8, 2),
        "place": pl.Struct({"x": pl.Int128}),
        "raw": pl.Binary,
        "nothing": pl.Null,
    }
    row = ["high", "a", 2, 1, 5, 7, [1, 2], {"x": 2**100}, b"\xff", None]
    frame = pl.DataFrame([row, row, [None] * len(row)], schema, orient="row")
    same = job("same", rows=frame)
    result = same.run()
    assert (result.schema, result.rows()) == (frame.schema, frame.rows())
    assert same.text().startswith("3 rows, 10 columns\n")


def test_a_frame_input_takes_a_file_or_any_job_that_has_rows(job, host):
    jobs = [job("same", rows="birds.csv"), host.job("ComputerUse", "tsv_read", file="birds.csv", sep=",")]
    for rows in ("birds.csv", *jobs):
        assert job("heavy", rows=rows).run().collect().rows() == [("009", "a", 2.5)]


def test_an_input_file_gets_the_readers_refusals_and_frame_read_settles_them(job, host, root):
    write_files(root, {"days.csv": "day\n01/02/2024\n"})
    with pytest.raises(ParameterError, match=r"two ways.*date_order.*frame_read"):
        job("same", rows="days.csv").run()
    settled = host.job("ComputerUse", "frame_read", file="days.csv", date_order="day_first")
    assert job("same", rows=settled).run().item().isoformat() == "2024-02-01"


def test_pandas_tasks_take_polars_results_and_keep_their_index(job):
    means = job("means", rows="birds.csv")
    for table in (means, means.run()):
        assert job("turned", table=table).run().loc["mass", "a"] == 2
    assert isinstance(means.run(), pd.DataFrame)


def test_a_result_of_the_wrong_library_is_named(job):
    with pytest.raises(TaskError, match=r"returned pandas\.DataFrame, but is annotated to return a polars frame"):
        job("wrong").run()


def test_the_same_figure_gives_the_same_bytes(job):
    first = job("drawing").run().read_bytes()
    assert b"<svg" in first
    assert job("drawing").run(clean=True).read_bytes() == first


def test_the_command_line_prints_a_preview_or_as_json_the_path(cli, root):
    write_files(root, {"birds.csv": BIRDS})
    read = ("workflow", "task", "ComputerUse", "frame_read", "--file", "birds.csv")
    assert cli(*read).stdout.startswith("3 rows, 3 columns\nring | kind | mass\nString | String | Float64\n007 | a")
    assert pl.read_parquet(json.loads(cli(*read, "--json").stdout)).height == 3


WITHOUT_PANDAS = """
import sys
from scouthost import Host, TaskError

sys.modules.update(pandas=None, matplotlib=None)  # importing them now fails, in this process alone
plot, means = (Host(".").job("W", task, rows="birds.csv") for task in ("plot", "means"))
print(plot.run().read_bytes()[:4], plot.replayed)
try:
    means.run()
except TaskError as error:
    print(error, means.text(), sep="\\n")
"""


@pytest.mark.slow
def test_only_the_projects_worker_needs_pandas_and_matplotlib(cli, root):
    write_workflow(root, TASKS)
    write_files(root, {"birds.csv": BIRDS})
    assert cli("workflow", "task", "W", "means", "--rows", "birds.csv").stdout.startswith(MEANS)
    with serve(root, "--all") as client:
        reply = client.reply("means", rows="birds.csv")
        assert (reply["result"][: len(MEANS)], reply["replayed"]) == (MEANS, True)
        assert client.reply("plot", rows="birds.csv")["job"].endswith(".png")
        types = {task["name"]: task["type"] for task in client.call("list_tasks", workflow="W")}
        assert [types[name] for name in ("same", "means", "plot")] == ["frame", "pandas_frame", "figure"]
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_PANDAS], cwd=root, text=True)
    assert printed.startswith("b'\\x89PNG' True\nThe result is a pandas frame, but this process cannot import pandas.")
    assert MEANS in printed
