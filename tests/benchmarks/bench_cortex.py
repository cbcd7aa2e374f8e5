"""Cortex at 10,000 artifacts of 5 kB, in a running MCP server, beside ripgrep, find and plain JSON."""

import itertools
import json
import os
import random
import shutil
import string
import subprocess
import tempfile
import time
from pathlib import Path

from support.bench import race, report
from support.cortex import Cortex
from support.mcp import serve

ARTIFACTS, SIZE, VERSIONS = 10_000, 5000, 1000


def fill(root, count):
    """A store as cortex_write leaves it: each artifact with its sidecars, and one in a hundred with a rare word."""
    chance = random.Random(1)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 9))) for _ in range(20_000)]
    lines = [" ".join(chance.choices(words, k=12)).capitalize() for _ in range(5000)]
    cortex = Cortex(root)
    cortex.write(path="model.md", content="x" * SIZE)
    info = (cortex.artifacts / "model.md.info").read_text()
    for number in range(count):
        body = chance.choices(lines, k=80)
        body.insert(chance.randrange(50), "Evidence of TP53 loss" if number % 100 == 0 else "Evidence is weak")
        path = cortex.artifacts / f"topic{number % 100}/claim{number}.md"
        Path(f"{path}.files").mkdir(parents=True)
        for each in (path, Path(f"{path}.files/.latest")):
            each.write_text("\n".join(body)[:SIZE])
        Path(f"{path}.info").write_text(info)
    return cortex


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def finding(server, folder):
    # The peers skip the sidecars too, which would otherwise double their work.
    def ripgrep(word):
        return run("rg", "-il", "--glob", "!*.info", "--glob", "!*.files", word, folder)

    def find():
        return run("find", folder, "-name", "*.files", "-prune", "-o", "-name", "*.md", "-printf", "%P %s\n")

    assert len(server.call("cortex_search", query="tp53", limit=1000).splitlines()) == len(ripgrep("tp53").split())
    for word, label in (("tp53", "a rare word"), ("evidence", "a word in every artifact")):
        times = race(lambda w=word: server.call("cortex_search", query=w), lambda w=word: ripgrep(w), rounds=15)
        report(f"cortex: warm search for {label} / rg -il", *times, at_most=2)
    times = race(lambda: server.call("cortex_list", offset=5000), find, rounds=15)
    report("cortex: a list page / find with sizes", *times, at_most=3)


def writing(large, small, long_lived):
    numbers = itertools.count()

    def write(server, name):
        return lambda: server.call("cortex_write", path=name, content=f"{next(numbers):<{SIZE}}")

    def create(server):
        return lambda: write(server, f"topic1/new{next(numbers)}.md")()

    times = race(create(large), create(small), rounds=40)
    report("cortex: a write among 10,000 artifacts / among 10", *times, at_most=1.2)

    sidecar = Path(shutil.copy(long_lived, long_lived.parents[3] / "peer.info"))

    def rewrite():
        sidecar.write_text(json.dumps(json.loads(sidecar.read_text()), indent=2))

    times = race(write(small, long_lived.stem), rewrite, rounds=30)
    report("cortex: a write at 1,000 versions / reading and rewriting its .info", *times, at_most=2)


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HOME"] = folder
        large, small = fill(Path(folder, "large"), ARTIFACTS), fill(Path(folder, "small"), 10)
        for number in range(VERSIONS):
            small.write(path="long-lived.md", content=f"{number:<{SIZE}}")
        os.sync()
        time.sleep(0.1)
        with serve(large.host.root, "--all") as big, serve(small.host.root, "--all") as little:
            finding(big, large.artifacts)
            writing(big, little, small.artifacts / "long-lived.md.info")


if __name__ == "__main__":
    main()
