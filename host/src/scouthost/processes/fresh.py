"""Calling a function in a new interpreter, where the project's code loads from nothing."""

from __future__ import annotations

import json
import os
import pkgutil
import sys
import tempfile
from collections.abc import Mapping
from typing import Any, NamedTuple

from scouthost.caller import SilentObserver
from scouthost.host import Host
from scouthost.processes.capture import Capture
from scouthost.processes.process import Finished, Process


class FreshResult(NamedTuple):
    """What came of `call_fresh`.

    Attributes:
        value: What the function returned; None if it did not.
        finished: How its process ended.
        stdout: What that printed.
        stderr: What it printed there.
    """

    value: Any
    finished: Finished
    stdout: str
    stderr: str


def call_fresh(
    host: Host,
    target: str,
    arguments: Mapping[str, Any],
    *,
    timeout: float,
    grace: float = 2.0,
    output_limit: int = 20_000,
) -> FreshResult:
    """Run `function(host, **arguments)` in a new, unsandboxed process with this host's authority.

    Args:
        host: Gives the project, the authority and the cancellation.
        target: `"module:function"`.
        arguments: JSON, as the return value must be.
        timeout: In seconds.
        grace: Seconds between TERM and KILL.
        output_limit: The bytes kept of each stream.
    """
    with tempfile.TemporaryFile() as answer:
        half = output_limit // 2
        process = Process(
            [sys.executable, "-P", "-u", "-m", __name__],
            cwd=host.root,
            input=json.dumps([host.to_json(), target, arguments, answer.fileno()]).encode(),
            stdout=Capture(half, half),
            stderr=Capture(half, half),
            pass_fds=[answer.fileno()],
        )
        finished = process.wait(timeout, cancel=host.caller.cancel, grace=grace)
        answer.seek(0)
        written = answer.read()
    value = json.loads(written) if written.endswith(b"\n") else None
    return FreshResult(value, finished, process.stdout.text(), process.stderr.text())


def _answer() -> None:
    description, target, arguments, descriptor = json.load(sys.stdin)
    os.set_inheritable(descriptor, False)
    value = pkgutil.resolve_name(target)(Host.from_json(description, observer=SilentObserver()), **arguments)
    with open(descriptor, "w") as answer:
        answer.write(json.dumps(value) + "\n")


if __name__ == "__main__":
    _answer()
