"""Showing users' text and times."""

import time


def one_line(text: str, limit: int = 200) -> str:
    """Text that can neither start a new line nor drive a terminal."""
    shown = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text[:limit])
    return shown + "..." * (len(text) > limit)


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))
