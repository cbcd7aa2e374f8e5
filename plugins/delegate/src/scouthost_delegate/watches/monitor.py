"""Keeping watches up to date. There is no daemon: the process that waits for an event is the one that looks."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from contextvars import copy_context

from scouthost import Cancelled, FileLock, ScouthostError
from scouthost_delegate.clock import now
from scouthost_delegate.commands.handle import BashHandle
from scouthost_delegate.values import TERMINAL, BashResult
from scouthost_delegate.watches import rules
from scouthost_delegate.watches.book import MOST_ACTIVE, Book
from scouthost_delegate.watches.probes import may_probe, probe
from scouthost_delegate.watches.record import Observation, Watch
from scouthost_delegate.watches.sources import exit_observation, job_observation

_TICK = 0.5


class Monitor:
    def __init__(self, book: Book) -> None:
        self._book = book
        self._host = book.store.host

    def register_handle(self, watch: Watch, handle: BashHandle) -> Watch:
        """Only this process can see a handle. A lock tells the others that it is still there to report the end."""
        lock = self._lock(watch, "held")
        lock.try_acquire()
        try:
            registered = self._book.register(watch)
        except BaseException:
            lock.release()
            raise

        def report(result: BashResult) -> None:
            try:
                self._record(watch.id, exit_observation(result.exit_code, result.duration))
            finally:
                lock.release()

        if registered is watch:
            variables = copy_context()  # they hold the caller's clock, which the handle's thread lacks
            handle.add_done_callback(lambda result: variables.run(report, result))
        else:
            lock.release()
        return registered

    def glance(self) -> None:
        """Take in what can be seen without running a probe, and the times that need none."""
        for watch in (each for each in self._book.open() if each.active):
            seen = self._passive(watch)
            is_news = seen is not None and any(watch.observation.get(key) != seen[key] for key in seen)
            is_time = rules.is_due(watch.deadline, now()) or rules.is_due(watch.next_report, now())
            if is_news or (is_time and not watch.probe_command):
                self._record(watch.id, seen)

    def follow(self, id: str) -> None:
        """Keep one watch up to date for as long as it is active, so that its probes and its deadline come on time."""
        # Should the store go, or the caller be cancelled, whoever next waits for the watch looks instead.
        with suppress(ScouthostError, OSError, Cancelled, RuntimeError):
            while not self._host.caller.cancel.wait(_TICK) and self._book.get(id).active:
                self.poll(only=id)

    def poll(self, only: str | None = None) -> None:
        """Glance, and run the probes that are due, side by side."""
        self.glance()
        with ExitStack() as locks:
            due: list[Watch] = []
            for watch in self._book.open():
                is_due = only in (None, watch.id) and self._is_due(watch)
                if is_due and (lock := self._lock(watch, "probing")).try_acquire():
                    locks.callback(lock.release)
                    # Another process may have probed since the list was read.
                    if self._is_due(current := self._book.get(watch.id)):
                        due.append(current)
            if due:
                with ThreadPoolExecutor(MOST_ACTIVE) as pool:
                    for watch, seen in zip(due, pool.map(self._probe, due), strict=True):
                        self._record(watch.id, seen, was_probe=True)

    def _is_due(self, watch: Watch) -> bool:
        return watch.active and rules.wants_probe(watch, now())

    def _passive(self, watch: Watch) -> Observation | None:
        if watch.source == "job":
            return job_observation(self._host, watch.job_id)
        if watch.source == "handle" and not self._lock(watch, "held").is_held():
            return rules.unseen("The process that held the command's handle has ended.", for_good=True)
        return None

    def _probe(self, watch: Watch) -> Observation:
        if not may_probe(self._host, watch.probe_command or ""):
            return rules.unseen("The probe was not run: this caller's grant lacks `Delegate delegate_probe`.")
        seen = probe(self._host, watch)
        # Only the handle can tell that its command has ended.
        return seen | {"state": "running"} if watch.source == "handle" and seen["state"] in TERMINAL else seen

    def _record(self, id: str, seen: Observation | None, *, was_probe: bool = False) -> None:
        with self._book.editing([id]) as (watch,):
            if watch.active:
                if was_probe:
                    watch.next_probe = now() + watch.interval
                rules.advance(watch, seen, now())

    def _lock(self, watch: Watch, purpose: str) -> FileLock:
        return FileLock(self._book.store.prepared_path(f"locks/{watch.id}.{purpose}"))
