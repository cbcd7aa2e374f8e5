"""The limits that the runners share."""

from scouthost import ParameterError

GRACE_SECONDS = 10
"""Between TERM and KILL."""

OUTPUT_BYTES = 20_000
"""Kept of each stream, half from its start and half from its end."""

_MOST_SECONDS = 3600


def checked_timeout(seconds: int) -> int:
    if not 1 <= seconds <= _MOST_SECONDS:
        raise ParameterError(f"timeout_seconds must be from 1 to {_MOST_SECONDS}, not {seconds}.")
    return seconds
