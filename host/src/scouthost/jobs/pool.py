"""The `local` executor, which computes several jobs at once on this machine."""

from __future__ import annotations

import queue
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import attrs

from scouthost.base.errors import Cancelled
from scouthost.jobs.orders import Submit
from scouthost.jobs.perform import perform
from scouthost.projects.interpreter import own_interpreter
from scouthost.projects.worker import Session, Worker, WorkerLost

if TYPE_CHECKING:
    from scouthost.host import Host


@contextmanager
def process_pool(host: Host, size: int) -> Iterator[Submit]:
    """Run jobs on a pool of workers.

    A project's job has a fork of its own. A plugin's gets a worker without the project, which is used again.
    """
    closing = threading.Event()
    host = host.acting_for(attrs.evolve(host.caller, cancel=closing))
    idle: queue.SimpleQueue[Session] = queue.SimpleQueue()

    def perform_in_worker(order: dict[str, Any]) -> dict[str, Any]:
        try:
            session = idle.get_nowait()
        except queue.Empty:
            session = Worker.start(host, own_interpreter(), watch="not").open(host)
        try:
            outcome: dict[str, Any] = session.call("scouthost.jobs.perform:perform", {"order": order})
        except BaseException:
            session.close()
            raise
        idle.put(session)
        return outcome

    def run(order: dict[str, Any]) -> dict[str, Any]:
        try:
            if order["workflow"] in host.catalog.installed:
                return perform_in_worker(order)
            return perform(host, order)
        except (Cancelled, WorkerLost) as error:
            raise ChildProcessError(f"it {str(error) or 'was stopped'}") from None

    threads = ThreadPoolExecutor(size, "scouthost-job")
    try:
        yield lambda order: threads.submit(run, order)
    finally:
        closing.set()
        threads.shutdown(cancel_futures=True)
        while not idle.empty():
            idle.get().close()
