"""Showing users' text."""

from scouthost import printable


def one_line(text: str, limit: int = 200) -> str:
    """Text that can neither start a new line nor drive a terminal."""
    return printable(text[:limit]) + "..." * (len(text) > limit)
