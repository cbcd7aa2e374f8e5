"""The host's own overhead: starting the CLI, replaying, computing and observing a job, and an MCP round trip."""

import functools
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anyio
import joblib
import rich
from mcp import Client, StdioServerParameters, stdio_client

from scouthost import Host
from support.bench import install, race, report
from support.cli import SCOUTHOST
from support.files import write_files

WORKFLOW = """
from scouthost import Workflow, task

@task
def add(a: int, b: int) -> int:
    return a + b

workflow = Workflow("Sums", [add])
"""
REAL_TASKS = """
import subprocess
import sys

import pandas as pd
import polars as pl
from matplotlib.figure import Figure

from scouthost import Workflow, task

@task(observe={observe})
def with_polars(turn: int) -> int:
    return pl.read_csv("rows.csv").group_by("group").agg(pl.mean("value")).height

@task(observe={observe})
def with_a_plot(turn: int) -> Figure:
    figure = Figure()
    pd.read_csv("rows.csv").groupby("group")["value"].mean().plot.bar(ax=figure.subplots())
    return figure

@task(observe={observe})
def with_a_script(turn: int) -> str:
    return subprocess.check_output([sys.executable, "script.py"], text=True)

workflow = Workflow("Real", [with_polars, with_a_plot, with_a_script])
"""
SCRIPT = "import pandas\nprint(pandas.read_csv('rows.csv')['value'].mean())\n"
REPOSITORY = Path(__file__).parents[2]
LAST_RELEASE = "0082427"
FILESYSTEM_SERVER = Path(__file__).parents[1] / "node_modules/.bin/mcp-server-filesystem"


def add(a, b):
    return a + b


def command(root, *words):
    return functools.partial(subprocess.run, words, cwd=root, stdout=subprocess.DEVNULL, check=True)


def start_up(root):
    installed, own, floor = race(
        command(root, SCOUTHOST, "workflow", "task", "ComputerUse", "pwd"),
        command(root, SCOUTHOST, "workflow", "task", "Sums", "add", "--a", "1", "--b", "2"),
        command(root, sys.executable, "-c", "import click, pluggy, attrs, importlib.metadata"),
        rounds=30,
    )
    report("CLI, a plugin's task / importing four libraries", installed, floor, at_most=2)
    report("CLI, a project's task / importing four libraries", own, floor, at_most=2)


def start_up_beside_the_last_release(parent):
    """Both are installed from their sources, with every plugin, each in an environment of its own."""
    (source := parent / "release").mkdir()
    archive = subprocess.check_output(["git", "archive", LAST_RELEASE], cwd=REPOSITORY)
    subprocess.run(["tar", "-x"], cwd=source, input=archive, check=True)
    sides = []
    for name, tree in (("now", REPOSITORY), ("then", source)):
        (root := parent / name / "project").mkdir(parents=True)
        (root / "workflow.py").write_text(WORKFLOW)
        sides.append((root, install(parent / name / "scouthost", tree)))
    for words in (["ComputerUse", "pwd"], ["Sums", "add", "--a", "1", "--b", "2"]):
        now, then = race(*(command(root, program, "workflow", "task", *words) for root, program in sides), rounds=30)
        report(f"CLI, {words[0]} {words[1]} / the last release", now, then, at_most=1)


def observed(parent):
    """The same tasks with and without the tracer, on 200,000 rows. A new input makes each turn a fresh job."""
    rows = "group,value\n" + "".join(f"g{row % 20},{row}\n" for row in range(200_000))
    hosts = []
    for observe in (True, False):
        (root := parent / f"observe_{observe}").mkdir()
        write_files(root, {"workflow.py": REAL_TASKS.format(observe=observe), "rows.csv": rows, "script.py": SCRIPT})
        hosts.append(Host(root))
    turns = itertools.count()

    def run(host, task):
        host.job("Real", task, turn=next(turns)).execute()

    for task in ("with_polars", "with_a_plot", "with_a_script"):
        times = race(*(functools.partial(run, host, task) for host in hosts), rounds=15)
        report(f"A task {task.replace('_', ' ')}, observed / unobserved", *times, at_most=1.3)


def own_package(parent):
    """A task that reaches much of a real package of 38,000 lines, which lies in the project as its own code."""
    root = parent / "library"
    shutil.copytree(rich.__path__[0], root / "rich", ignore=shutil.ignore_patterns("__pycache__"))
    use = "import rich.console\nwidth = lambda: rich.console.Console(width=7).width\n"
    (root / "workflow.py").write_text(use + WORKFLOW.replace("a + b", "a + b + width()"))
    task = command(root, SCOUTHOST, "workflow", "task", "Sums", "add", "--a", "1", "--b", "2")

    def first():
        shutil.rmtree(root / "var", ignore_errors=True)
        task()

    fresh, replayed, plain = race(first, task, command(root, sys.executable, "-B", "-c", f"{use}width()"), rounds=5)
    report("First run on a package of the project / plain Python, no bytecode", fresh, plain, at_most=10)
    report("Its replay / the same", replayed, plain, at_most=3)


def jobs(root):
    host, cached = Host(root), joblib.Memory(root / "joblib", verbose=0).cache(add)
    replayed = race(lambda: host.job("Sums", "add", a=1, b=2).run(), lambda: cached(1, 2), rounds=2000)
    report("Replayed job / joblib.Memory", *replayed, at_most=2)
    new = itertools.count(10)
    fresh = race(lambda: host.job("Sums", "add", a=next(new), b=2).run(), lambda: cached(next(new), 2), rounds=1000)
    report("Fresh job / joblib.Memory", *fresh, at_most=20)


async def round_trip(root):
    (root / "notes.txt").write_text("A line of an ordinary source file, about this long.\n" * 80)
    ours = StdioServerParameters(command=SCOUTHOST, args=["-C", str(root), "mcp"])
    peer = StdioServerParameters(command=str(FILESYSTEM_SERVER), args=[str(root)])
    with open(os.devnull, "w") as quiet:
        # The peer speaks only the older protocol. Checking results against its schemas would slow it alone.
        options = {"mode": "legacy", "validate_tool_results": False}
        async with (
            Client(stdio_client(ours), **options) as first,
            Client(stdio_client(peer, quiet), **options) as second,
        ):
            times = [[], []]
            for _ in range(1500):
                for seconds, client, tool in zip(times, (first, second), ("read", "read_text_file"), strict=True):
                    start = time.perf_counter()
                    answer = await client.call_tool(tool, {"path": str(root / "notes.txt")})
                    seconds.append(time.perf_counter() - start)
                    assert answer.content[0].text.count("\n") == 80
    report(
        "MCP read / server-filesystem's read_text_file", *(statistics.median(each[500:]) for each in times), at_most=1.2
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder).resolve()
        (project / "workflow.py").write_text(WORKFLOW)
        start_up(project)
        start_up_beside_the_last_release(project)
        own_package(project)
        observed(project)
        jobs(project)
        anyio.run(round_trip, project)
