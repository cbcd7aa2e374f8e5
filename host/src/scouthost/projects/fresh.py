"""Calling a function in a worker of its own, where the project's code loads from nothing."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

from scouthost.processes.capture import Capture
from scouthost.processes.process import Finished
from scouthost.projects.worker import Worker, WorkerLost

if TYPE_CHECKING:
    from scouthost.host import Host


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
    """Run `function(host, **arguments)` in a new, unsandboxed process of the project's Python, with the same grant.

    Args:
        host: Gives the project, the authority and the cancellation.
        target: `"module:function"`.
        arguments: JSON, as the return value must be.
        timeout: In seconds.
        grace: Seconds between TERM and KILL.
        output_limit: The bytes kept of each stream.
    """
    half = output_limit // 2
    stdout, stderr = Capture(half, half), Capture(half, half)
    worker = Worker.start(host, host.project.interpreter(), watch="not", output=(stdout, stderr))
    # This thread alone waits for the process, and so drains its output. Another one waits for the answer.
    process, worker.process = worker.process, None
    assert process

    def call() -> Any:
        with worker.open(host, streams=False) as session:
            return session.call(target, arguments)

    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(call)
        finished = process.wait(timeout, cancel=host.caller.cancel, grace=grace)
    if (error := answer.exception()) and not isinstance(error, WorkerLost):
        stderr.feed(f"{error}\n".encode())
        finished = finished._replace(exit_status=1)
    return FreshResult(None if error else answer.result(), finished, stdout.text(), stderr.text())
