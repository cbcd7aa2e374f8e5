"""Telling commands that overlap in time how the protected paths stood before the first of them started.

Otherwise the second would take what the first has just planted for the user's own, and could keep it in force.
"""

import fcntl
import glob
import json
import os
import weakref
from contextlib import suppress
from typing import NamedTuple


class Baseline(NamedTuple):
    """How the protected paths that no mount can guard stood before a launch.

    Attributes:
        absent: Those that did not exist.
        links: The symbolic links among them and on the way to them, with their targets.
    """

    absent: list[str]
    links: dict[str, str]


class Published:
    """A baseline that other launches can read. It counts while its file is locked, so it dies with its process."""

    def __init__(self, baseline: Baseline, folder: str) -> None:
        path = f"{folder}/launch-{os.urandom(8).hex()}.json"
        descriptor = os.open(f"{path}.new", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        # It also runs when this object is dropped, since a caller of `confine` may never start its command.
        self._finalizer = weakref.finalize(self, _remove, path, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        with open(descriptor, "w", encoding="ascii", closefd=False) as file:
            file.write(json.dumps(baseline))
        os.rename(f"{path}.new", path)

    def withdraw(self) -> None:
        self._finalizer()


def _remove(path: str, descriptor: int) -> None:
    with suppress(OSError):
        os.unlink(path)
    os.close(descriptor)


def running_baselines(folder: str) -> list[Baseline]:
    """Return those of the commands that are running now, and remove those that a killed process left."""
    baselines = []
    for path in filter(os.path.isfile, glob.glob(f"{glob.escape(folder)}/launch-*.json")):
        with suppress(OSError), open(path, "rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                baselines.append(Baseline(*json.load(file)))
            else:
                os.unlink(path)
    return baselines
