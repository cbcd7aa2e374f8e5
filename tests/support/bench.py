"""Timing ourselves beside a peer, in one run. A benchmark is a script that prints one line for each ratio."""

import statistics
import time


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
