"""Whether a loaded project can be forked for each job, and making each fork behave as a new Python would."""

from __future__ import annotations

import atexit
import fcntl
import functools
import gc
import io
import os
import random
import stat
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from types import ModuleType
from typing import Any

# These libraries start a thread when imported, and do without it in a fork.
_HARMLESS_THREADS = ("jemalloc_bg_thd", "polars-ooc-clea")
_BUFFERED = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)


class ForkSafety:
    """Made before the project loads, so that it can tell what loading changed."""

    def __init__(self) -> None:
        self._descriptors: set[int] = set()
        self._is_seeded = False
        self._chance: Any = None
        self._writers: list[Any] = []
        seed = random.seed

        @functools.wraps(seed)
        def noting_seed(*arguments: Any, **options: Any) -> None:
            self._is_seeded = any(value is not None for value in (*arguments[:1], options.get("a")))
            seed(*arguments, **options)

        random.seed = noting_seed

    def ignore_open_files(self) -> None:
        """Note the files that are open now as the worker's own."""
        self._descriptors = _open_descriptors()

    def note_open_files(self) -> None:
        """Find the files that loading has left open, and flush them, or each fork would write the same again."""
        if _open_descriptors() - self._descriptors:
            self._writers = _buffered_writers()
            _flush(self._writers)

    def allows_forks(self, modules: Iterable[ModuleType]) -> bool:
        """Return whether forks are safe.

        A fork has none of the other threads, and shares open files and generators' states with its siblings.
        """
        if sys.platform != "linux" or not os.path.isdir("/proc/self/task"):
            return False
        # Some libraries stop their threads before a fork, and start them again when next needed.
        if (child := os.fork()) == 0:
            os._exit(0)
        os.waitpid(child, 0)
        self._chance = random.getstate() if self._is_seeded else None
        values = (value for module in modules for value in list(getattr(module, "__dict__", {}).values()))
        shares_files = any(map(_has_shared_position, _open_descriptors() - self._descriptors))
        return len(_threads()) == 1 and not shares_files and not any(map(_is_unseeded_generator, values))

    def reset_chance(self) -> None:
        """Keep a seed that the project set, and otherwise make this fork draw other numbers than the last job did."""
        if self._chance:
            random.setstate(self._chance)  # Python has just reseeded it
        numpy_random = sys.modules.get("numpy.random")
        # Seeding NumPy's global generator discards the entropy that it began with.
        if numpy_random and getattr(numpy_random.mtrand._rand._bit_generator, "_seed_seq", None) is not None:
            numpy_random.seed()

    def clean_up_as_at_exit(self) -> None:
        """End a job as Python ends a script, but wait for none of the threads that it left running."""
        for stop_pools in reversed(getattr(threading, "_threading_atexits", ())):
            stop_pools()
        atexit._run_exitfuncs()
        if pools := sys.modules.get("multiprocessing.util"):
            pools._run_finalizers()
        _flush([*self._writers, *_buffered_writers()])


def _buffered_writers() -> list[Any]:
    """Return the file objects that may hold unwritten data. A fork finds only those that it made itself."""
    return [found for found in gc.get_objects() if type(found) in _BUFFERED]


def _flush(files: list[Any]) -> None:
    for file in files:
        with suppress(OSError, ValueError):  # it may be closed
            file.flush()


def _threads() -> list[str]:
    names = []
    for thread in os.listdir("/proc/self/task"):
        with suppress(OSError), open(f"/proc/self/task/{thread}/comm") as file:
            names.append(file.read().strip())
    return [name for name in names if name not in _HARMLESS_THREADS]


def _open_descriptors() -> set[int]:
    listed = os.listdir("/dev/fd")
    # One of them was that of the listing itself.
    return {int(number) for number in listed if os.path.exists(f"/dev/fd/{number}")}


def _has_shared_position(descriptor: int) -> bool:
    """Return whether forks would disturb each other through a descriptor: a file that is read, a pipe or a socket."""
    mode = os.fstat(descriptor).st_mode
    is_read = not fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_WRONLY
    return (stat.S_ISREG(mode) and is_read) or stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


def _is_unseeded_generator(value: Any) -> bool:
    if type(value).__module__.startswith("numpy.random") and type(value).__name__ in ("Generator", "RandomState"):
        entropy = getattr(value._bit_generator._seed_seq, "entropy", 0)
        return isinstance(entropy, int) and entropy >= 2**64  # as drawn from the system, not typed by a person
    return type(value) is random.Random
