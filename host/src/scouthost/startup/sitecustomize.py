"""Python imports this as it starts: in a worker, and in any Python that a job starts, however old that one is."""

import os
import sys


def _start() -> None:
    if sys.version_info[:2] >= (3, 8):  # noqa: UP036
        __import__("scouthost_imports").make_imports_observable()
        __import__("scouthost_remarks").watch_variables()
    # This file hides the installation's own of that name, which must run all the same.
    here, ours = os.path.dirname(__file__), sys.modules.pop(__name__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = ours


if __name__ == "sitecustomize":
    _start()
