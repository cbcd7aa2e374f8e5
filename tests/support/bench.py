"""Timing ourselves beside a peer, in one run. A benchmark is a script that prints one line for each ratio."""

import statistics
import subprocess
import sys
import time
from pathlib import Path


def race(*contestants, rounds):
    """The median seconds of each function. They take turns, so that a busy moment slows all alike."""
    times = [[] for _ in contestants]
    for _ in range(rounds + 1):
        for contestant, seconds in zip(contestants, times, strict=True):
            start = time.perf_counter()
            contestant()
            seconds.append(time.perf_counter() - start)
    # The first round only warms the caches.
    return [statistics.median(seconds[1:]) for seconds in times]


def report(label, ours, peer, *, at_most=None, at_least=None, unit="s"):
    """Print `ours / peer` beside its target."""
    ratio = ours / peer
    is_met = ratio <= at_most if at_most is not None else ratio >= at_least
    target = f"<= {at_most:g}" if at_most is not None else f">= {at_least:g}"
    figures = f"{ours:.4g} / {peer:.4g} {unit}"
    print(f"{label:<68} {ratio:7.2f}x  {target:<8} {'met' if is_met else 'MISSED':<7} {figures}", flush=True)


def install(folder, requirement):
    """Each side of the race is installed as a user would install it, in an environment of its own."""
    uv = Path(sys.executable).with_name("uv")
    uv = uv if uv.exists() else "uv"
    subprocess.run([uv, "venv", "-q", "-p", sys.executable, folder], cwd=folder.parent, check=True)
    subprocess.run(
        [uv, "pip", "install", "-q", "--no-sources", "--reinstall", "-p", folder, requirement], cwd=folder, check=True
    )
    program = folder / "bin" / folder.name
    print(folder.name, subprocess.check_output([program, "--version"], text=True).split()[-1], flush=True)
    return program
