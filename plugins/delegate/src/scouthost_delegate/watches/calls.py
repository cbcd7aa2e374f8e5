"""What an owner can do with its watches, at any door."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any

from scouthost import Host
from scouthost_delegate.clock import injected_clock, now, ticks
from scouthost_delegate.commands.handle import BashHandle
from scouthost_delegate.errors import BadValue
from scouthost_delegate.identity import ROOT, caller_id
from scouthost_delegate.store import Store
from scouthost_delegate.values import TERMINAL
from scouthost_delegate.watches.book import Book, status_of
from scouthost_delegate.watches.monitor import Monitor
from scouthost_delegate.watches.record import Watch
from scouthost_delegate.watches.rules import is_progress
from scouthost_delegate.watches.terms import Terms


class Watches:
    """The caller's own."""

    def __init__(self, host: Host) -> None:
        store = Store(host)
        self._caller = host.caller
        self._book = Book(store, caller_id(store))
        self._monitor = Monitor(self._book)

    def watch(self, terms: Terms, handle: BashHandle | None = None) -> dict[str, Any]:
        wanted = terms.watch(self._book.owner, now())
        watch = self._monitor.register_handle(wanted, handle) if handle else self._book.register(wanted)
        return self.status(watch.id) | ({} if watch is wanted else {"already_watched": True})

    def monitor_in_background(self, id: str) -> None:
        """Follow a watch while this process lives. A child's does so anyway, and a test's clock has no thread."""
        if self._book.owner == ROOT and injected_clock.get() is None:
            threading.Thread(target=self._monitor.follow, args=(id,), daemon=True).start()

    def status(self, id: str | None) -> dict[str, Any]:
        self._monitor.glance()
        if id is not None:
            return status_of(self._book.get(id))
        watches = self._book.open()
        return {"watches": list(map(status_of, watches)), "parked": [each.id for each in watches if each.parked]}

    def consume(self, id: str | None) -> dict[str, Any]:
        self._monitor.poll()
        # Handing over is one change to the store, so no event is ever under way.
        return {"events": self._book.consume(None if id is None else [id]), "deferred_event_ids": []}

    def wait(self, ids: Sequence[str] | None, timeout: float) -> dict[str, Any]:
        has_news = self._await_news(ids or None, timeout)
        # Listed before consuming, which closes the watches that have ended.
        awaited = [watch.id for watch in self._book.chosen(ids or None)]
        events = self._book.consume(awaited)
        timed_out = not has_news and all(map(is_progress, events))
        return {"events": events, "timed_out": timed_out, "watches": list(map(status_of, self._book.chosen(awaited)))}

    def park(self, ids: Sequence[str]) -> dict[str, Any]:
        if not ids:
            raise BadValue("Give the ids of the watches to park on. To wait for a child's reply, just end your turn.")
        self._monitor.glance()
        is_child = self._book.owner != ROOT
        if not is_child:
            # Nothing would resume this caller once its turn has ended, so it is held here, in its call.
            self._await_news(ids, None)
        with self._book.editing(ids) as watches:
            if any(_has_event(watch) or watch.observation["state"] in TERMINAL for watch in watches):
                return {"parked": False, "reason": "event_available"}
            if not is_child or not all(watch.active for watch in watches):
                return {"parked": False, "reason": "monitoring_unavailable", "hint": "A watch is no longer active."}
            for watch in watches:
                watch.parked = True
        return {"parked": True, "ids": [watch.id for watch in watches]}

    def renew(self, id: str, deadline: str | None, wait_budget: float | None) -> dict[str, Any]:
        return status_of(self._book.renew(id, deadline, wait_budget))

    def unregister(self, id: str) -> dict[str, Any]:
        self._book.unregister(id)
        return {"id": id, "unregistered": True}

    def _await_news(self, ids: Sequence[str] | None, timeout: float | None) -> bool:
        """False if the time ran out before there was an event, or nothing left to wait for."""
        for _ in ticks(self._caller, timeout):
            self._monitor.poll()
            watches = self._book.chosen(ids)
            if any(map(_has_event, watches)) or not any(watch.active for watch in watches):
                return True
        return False


def _has_event(watch: Watch) -> bool:
    return not all(map(is_progress, watch.events))
