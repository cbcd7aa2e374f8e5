"""Killing a Cortex task at a chosen step.

The processes to kill are forked from a small one that has run the task before. A fork of pytest costs more, and a cold
process would load the plugins anew at every step.
"""

import functools
import gc
import itertools
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from support.cortex import Cortex


@contextmanager
def killer():
    """Give `run(cortex, task, inputs, step)`, which says whether the task was killed before it could end.

    The kill comes just before the task alters a store for the `step`-th time. With no step, it only warms up.
    """
    command, pipes = [sys.executable, "-m", __name__], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=Path(__file__).parents[1], text=True, **pipes) as server:

        def run(cortex, task, inputs, step=None):
            order = [dict(os.environ), str(cortex.host.root), task, inputs, step]
            print(json.dumps(order), file=server.stdin, flush=True)
            status = int(server.stdout.readline())
            assert status in (0, -signal.SIGKILL)
            return status != 0

        yield run


def _serve():
    cortex_in = functools.cache(lambda root: Cortex(Path(root)))
    for line in sys.stdin:
        environment, root, task, inputs, step = json.loads(line)
        os.environ.clear()
        os.environ.update(environment)
        change = functools.partial(getattr(cortex_in(root), task), **inputs)
        if step is None:
            change()
            gc.freeze()  # or a collection in a child would copy all its pages
        print(0 if step is None else _status_of(change, step), flush=True)


def _status_of(change, step):
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    steps = itertools.count()

    def watch(event, arguments):
        if _alters_a_store(event, arguments) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    change()  # an error ends the child with its traceback, and status 1
    os._exit(0)


def _alters_a_store(event, arguments):
    """Whether an audited call will. A kill before one that changes nothing would repeat the kill before the next."""
    if event not in ("open", "os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link"):
        return False
    if "var/cortex" not in str(arguments[:2]):
        return False
    path = arguments[0]
    if event == "open":
        return bool(arguments[2] & os.O_CREAT)
    if event == "os.mkdir":
        return not os.path.isdir(path) and os.path.isdir(os.path.dirname(path))
    if event == "os.rmdir":
        return os.path.isdir(path) and not os.listdir(path)
    return True


if __name__ == "__main__":
    _serve()
