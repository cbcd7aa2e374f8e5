"""Telling from a file's metadata that its content has not changed."""

import os
import time

Stamp = tuple[int, int, int, int]

_SECOND = 1_000_000_000


def stamp_of(status: os.stat_result) -> Stamp:
    """Return the metadata that changes when a file is written or replaced."""
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def is_settled(status: os.stat_result) -> bool:
    """Return whether any later write must change the stamp.

    Two writes within one tick of the file system's clock do not.
    """
    tick = _SECOND // 20 if status.st_ctime_ns % _SECOND else 2 * _SECOND
    return time.time_ns() - status.st_ctime_ns > tick
