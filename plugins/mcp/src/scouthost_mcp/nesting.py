"""JSON that is nested deeper than the SDK can carry."""

import json
from typing import Any

MESSAGE_DEPTH = 200  # the SDK reads no more, as a server or as a client
RESULT_DEPTH = MESSAGE_DEPTH - 3  # a result lies within three objects of its message


def is_too_deep(text: str, limit: int) -> bool:
    """Return whether a value in some JSON lies within more lists and objects than the limit."""
    if text.count("[") + text.count("{") <= limit:
        return False
    try:
        level: list[Any] = [json.loads(text)]
    except RecursionError:
        return True
    except ValueError:  # which its reader will report
        return False
    for _ in range(limit + 1):
        below: list[Any] = []
        for value in level:
            if isinstance(value, dict):
                below += value.values()
            elif isinstance(value, list):
                below += value
        level = below
    return bool(level)
