"""Graphs at scale: a fan-in beside Snakemake, CPU-bound jobs on two cores, a deep chain, and a large store."""

import os
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from scouthost import Host
from support.bench import install, race, report
from support.cli import SCOUTHOST
from support.files import write_info

WORKFLOW = """
from typing import Annotated
from scouthost import Dep, Workflow, task

@task
def leaf(i: int) -> int:
    return i

@task
def fan_in(n: int, leaves: Annotated[list[int], Dep.each(lambda n: [Dep(leaf, {"i": i}) for i in range(n)])]) -> int:
    return sum(leaves)

@task
def spin(i: int) -> int:
    return sum(each % 7 for each in range(10_000_000))

@task
def busy(parts: Annotated[list[int], Dep.each(lambda: [Dep(spin, {"i": i}) for i in range(16)])]) -> int:
    return len(parts)

@task
def chain(n: int, below: Annotated[list[int], Dep.each(lambda n: [Dep("chain", {"n": n - 1})] * (n > 1))]) -> int:
    return sum(below) + 1

workflow = Workflow("Scale", [leaf, fan_in, spin, busy, chain])
"""
# Shell rules are Snakemake's quicker kind: for a `run:` rule it may start another Snakemake.
SNAKEFILE = """
rule fan_in:
    input: expand("leaves/{i}", i=range(config["size"]))
    output: "sum"
    run:
        with open(output[0], "w") as file:
            file.write(str(sum(int(open(path).read()) for path in input)))

rule leaf:
    output: "leaves/{i}"
    shell: "echo {wildcards.i} > {output}"
"""
SNAKEMAKE_LIMIT = 300
REPOSITORY = Path(__file__).parents[2]


def project(parent):
    root = Path(tempfile.mkdtemp(dir=parent))
    (root / "workflow.py").write_text(WORKFLOW)
    (root / "Snakefile").write_text(SNAKEFILE)
    return root


def ours(root, *arguments, expected, program=SCOUTHOST):
    start = time.perf_counter()
    printed = subprocess.check_output([program, "workflow", "task", *map(str, arguments)], cwd=root)
    assert int(printed) == expected
    return time.perf_counter() - start


def snakemake(program, root, n, limit=SNAKEMAKE_LIMIT):
    """Its seconds, and whether it finished within the limit."""
    command = [program, "--cores", "2", "--quiet", "all", "--scheduler", "greedy", "--nolock", "--config", f"size={n}"]
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=root, stderr=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            assert process.wait(limit) == 0
        except subprocess.TimeoutExpired:
            return limit, False
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    assert int((root / "sum").read_text()) == sum(range(n))
    return time.perf_counter() - start, True


def write_snakemakes_results(root, n):
    """Without its metadata it has only times to compare, which makes its no-op quicker than after a real run."""
    (root / "leaves").mkdir()
    for i in range(n):
        (root / f"leaves/{i}").write_text(f"{i}\n")
    (root / "sum").write_text(str(sum(range(n))))


def fan_in(parent, scouthost, program, n):
    def run(root):
        return ours(root, "Scale", "fan_in", "--n", n, expected=sum(range(n)), program=scouthost)

    roots = [project(parent) for _ in range(3)]
    fresh = statistics.median(map(run, roots))
    # It would take many minutes over the large graph, so it is stopped once the target is decided.
    peer_fresh, finished = snakemake(program, roots[0], n, min(SNAKEMAKE_LIMIT, max(60, 4 * fresh)))
    if not finished:
        write_snakemakes_results(roots[1], n)
    root = roots[0 if finished else 1]
    again, peer_again = race(lambda: run(root), lambda: snakemake(program, root, n), rounds=5)
    bound = "" if finished else " (a lower bound)"
    report(f"Snakemake / ours, fan-in of {n:,}, fresh{bound}", peer_fresh, fresh, at_least=3)
    report(f"Snakemake / ours, fan-in of {n:,}, no-op{bound}", peer_again, again, at_least=8)
    return fresh, again


def two_cores(parent):
    def run(jobs):
        return ours(project(parent), "--jobs", jobs, "Scale", "busy", expected=16)

    one, two = race(lambda: run(1), lambda: run(2), rounds=3)
    report("16 CPU-bound jobs, --jobs 1 / --jobs 2", one, two, at_least=1.8)


def deep_chain(parent):
    short, long = (ours(project(parent), "Scale", "chain", "--n", n, expected=n) for n in (500, 5000))
    report("Chain of 5,000 / of 500", long, short, at_most=10)


def large_store(parent):
    """The records are copies of a real one."""
    host = Host(root := project(parent))
    (job := host.job("Scale", "leaf", i=0)).run()
    info = job.record.info
    for number in range(99_999):
        id = f"Scale/leaf/Default_{number:032x}.json"
        write_info(host, id, info | {"id": id})
        Path(host.jobs.location(id)).write_text("0")
    listed, floor = race(
        lambda: subprocess.run([SCOUTHOST, "job", "list"], cwd=root, capture_output=True, check=True),
        lambda: subprocess.run(["ls", "-t", job.path.parent], capture_output=True, check=True),
        rounds=3,
    )
    report("job list at 100,000 jobs / ls -t of their folder", listed, floor, at_most=2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        bundle, peer = install(Path(folder, "scouthost"), REPOSITORY), install(Path(folder, "snakemake"), "snakemake")
        ours(warm_up := project(folder), "Scale", "fan_in", "--n", 2, expected=1, program=bundle)
        snakemake(peer, warm_up, 2)  # both have now compiled their bytecode
        small, large = (fan_in(folder, bundle, peer, n) for n in (1000, 10_000))
        for kind, few, many in zip(("fresh", "no-op"), small, large, strict=True):
            report(f"Fan-in of 10,000 / of 1,000, {kind}", many, few, at_most=10)
        two_cores(folder)
        deep_chain(folder)
        large_store(folder)
