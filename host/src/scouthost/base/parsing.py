"""Parsing Python in a process that has threads."""

import ast
import warnings

_ATTEMPTS = 20


def parse_python(source: str | bytes) -> ast.Module:
    """Parse as `ast.parse` does, but safely while other threads parse, and without the compiler's warnings."""
    with warnings.catch_warnings():
        # Only for this source: two threads in here at once can leave the filter in place.
        warnings.filterwarnings("ignore", module="<unknown>")
        for _ in range(_ATTEMPTS - 1):
            try:
                return ast.parse(source)
            except SystemError:
                # Python 3.11 counts the tree's depth in one variable for all threads, and raises if another changed it.
                continue
        return ast.parse(source)
