"""How long each page of `scouthost web` takes with 100,000 jobs, 10,000 claims and 10,000 changes.

A few records are made by real calls, and copied. Give a folder to keep the project for the next run.
"""

import hashlib
import json
import os
import re
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from scouthost import Host
from support.bench import report
from support.files import write_info
from support.site import at_home, claim, serve_site

JOBS, CLAIMS, CHANGES, TURNS = 100_000, 10_000, 10_000, 1000
TARGET_MS = 200
ROUNDS = 9
CHAT = (
    "user: Sum it up.\n"
    + 'function_call: {"name":"bash","arguments":{"cmd":"ls"},"id":"1"}\nassistant: **Done**\n' * 50
)


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def make_project(root):
    host = Host(root)
    records = {}
    for name in ("kept", "edited"):
        (root / f"{name}.txt").write_text("3\n4\n")
        job = host.job("ComputerUse", "bash", cmd=f"grep . {name}.txt > {name}-clean.txt")
        job.run()
        host.job("ComputerUse", "bash", cmd=f"sort -r {name}-clean.txt > {name}-sorted.txt").run()
        claim(host, f"{name}.md", "The largest is 3.", f"{name}-sorted.txt")
        claim(host, f"{name}.md", "# Sizes\n\n" + "The largest is **4**, by some way. " * 20, f"{name}-sorted.txt")
        records[name] = job.record
    (root / "edited.txt").write_text("5\n")
    copy_claims(root / "var/cortex/artifacts")
    ids = copy_jobs(host, records["kept"])
    copy_changes(root, ids)
    rows = pl.select(id=pl.int_range(1_000_000))
    rows = rows.with_columns(mass=pl.col("id") * 7919 % 1_000_003, name=pl.format("bird {}", "id"))
    rows.write_parquet(root / "million.parquet")
    (root / "made").touch()


def copy_claims(shelf):
    """One in ten is stale."""
    for number in range(CLAIMS):
        original = shelf / ("kept.md" if number % 10 else "edited.md")
        copy = shelf / f"topic-{number // 100}/claim-{number}.md"
        shutil.copytree(f"{original}.files", f"{copy}.files")
        shutil.copyfile(original, copy)
        shutil.copyfile(f"{original}.info", f"{copy}.info")


def copy_jobs(host, record):
    """Half are in one task's folder. One in ten wrote a file, and each turn started the jobs before it."""
    result, ids = record.path.read_bytes(), []
    for number in range(JOBS):
        task = "ComputerUse/bash" if number % 2 == 0 else f"Study/step{number % 40}"
        info = {key: value for key, value in record.info.items() if key not in ("wrote", "repeat")}
        info |= {"inputs": {"cmd": f"wc -l data/{number}.csv"}, "lineage": digest(str(number))[:32]}
        if is_turn := number % (JOBS // TURNS) == JOBS // TURNS - 1:
            task = "Agent/ask"
            info |= {"inputs": {"prompt": f"Question {number}"}, "children": ids[1 - JOBS // TURNS :]}
        ids.append(id := f"{task}/Default_{digest(str(number))[:32]}.json")
        start = record.info["start"] - JOBS + number - (JOBS // TURNS if is_turn else 0)
        info |= {"id": id, "workflow": task.split("/")[0], "task": task.split("/")[1], "start": start, "end": start + 1}
        host.jobs.prepare(id)
        Path(host.jobs.location(id)).write_bytes(result)
        os.utime(host.jobs.location(id), ns=(info["result"]["mtime_ns"],) * 2)
        if number % 10 == 0:
            info["wrote"] = {f"out/{number}.txt": digest(str(number))}
            host.jobs.list_writer(id, info["wrote"])
        if is_turn:
            Path(f"{host.jobs.location(id)}.files").mkdir()
            Path(f"{host.jobs.location(id)}.files/agent.chat").write_text(CHAT)
        write_info(host, id, info)
    return ids


def copy_changes(root, ids):
    journal = root / "var/journal"
    plan = json.loads((journal / "1/plan.json").read_text())
    (root / "out").mkdir()
    for number in range(CHANGES):
        job, folder = number * (JOBS // CHANGES), journal / str(number + 10)
        (root / f"out/{job}.txt").write_text(str(job))
        folder.mkdir()
        step = [0, f"out/{job}.txt", None, ["file", 0o644, digest(str(job))]]
        made = {"job": ids[job], "time": plan["time"] - JOBS + job, "steps": [step]}
        (folder / "plan.json").write_text(json.dumps(plan | made))
    (journal / "last").unlink()


def pages():
    command = f"ComputerUse/bash/Default_{digest('50000')[:32]}.json"
    turn = f"Agent/ask/Default_{digest('50099')[:32]}.json"
    return {
        "home": "/",
        "claims": "/claims",
        "claims, searched": "/claims?q=largest+claim-77",
        "a current claim": "/claims/topic-50/claim-5001.md",
        "a stale claim": "/claims/topic-50/claim-5000.md",
        "a version of it": "/claims/topic-50/claim-5000.md?version=2",
        "jobs": "/jobs?page=500",
        "jobs, filtered": "/jobs?status=done&q=data/77",
        "a command's job": f"/jobs/{command}",
        "a turn's job": f"/jobs/{turn}",
        "a derived file": "/file?path=edited-sorted.txt",
        "a million rows, sorted": "/file?path=million.parquet&sort=mass&page=10000",
        "changes": "/changes",
        "a turn's changes": f"/changes?job={turn}",
        "conversations": "/conversations",
        "a conversation": f"/conversation?path=var/jobs/{turn}.files/agent.chat",
        "tasks": "/tasks",
        "a task's form": "/tasks/ComputerUse/bash",
    }


def milliseconds(site, path):
    start = time.perf_counter()
    answer = site.ask(path)
    assert answer.status == 200, (path, answer.text)
    return (time.perf_counter() - start) * 1000


def measure(root):
    with serve_site(root) as site:
        start = time.perf_counter()
        while "data-reading" in site.ask("/").text:
            time.sleep(0.5)
        print(f"The first reading of the project took {time.perf_counter() - start:.1f} s.")
        assert int(re.search(r"of ([\d,]+) jobs", site.ask("/jobs").text)[1].replace(",", "")) >= JOBS
        assert f"stale <b>{CLAIMS // 10 + 1:,}" in site.ask("/claims").text
        times = {label: [] for label in pages()}
        for number in range(ROUNDS):
            # A command outdates what the server keeps, so the pages compete with its reading in the background.
            site.ask("/tasks/ComputerUse/bash", {"cmd": "cat kept.txt > noise.txt; date +%N >> noise.txt"})
            for label, path in pages().items():
                # Turning the order round each time makes it sort anew.
                turned = "&descending=1" if "sort=" in path and number % 2 else ""
                times[label].append(milliseconds(site, path + turned))
        for label, samples in times.items():
            slowest = f"(slowest {max(samples):.0f} ms)"
            report(f"{label} / its budget {slowest}", statistics.median(samples), TARGET_MS, at_most=1, unit="ms")


def main():
    with tempfile.TemporaryDirectory() as folder, at_home(folder):
        root = Path(sys.argv[1] if sys.argv[1:] else f"{folder}/project").resolve()
        if not (root / "made").exists():
            root.mkdir()
            make_project(root)
        measure(root)


if __name__ == "__main__":
    main()
