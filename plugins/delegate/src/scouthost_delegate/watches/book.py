"""One owner's watches in the store: registering them, and handing over their events."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from scouthost import suggest
from scouthost_delegate.clock import iso, now
from scouthost_delegate.errors import BadValue
from scouthost_delegate.signing import sign
from scouthost_delegate.store import Draft, Store
from scouthost_delegate.watches.record import Event, Watch
from scouthost_delegate.watches.rules import is_progress, wakes
from scouthost_delegate.watches.terms import DEFAULT_REVIEW, deadline_of

MOST_ACTIVE = 16


class Book:
    """A watch is open while it is active or has unread events. Closed ones lie apart, so polling never reads them."""

    def __init__(self, store: Store, owner: str) -> None:
        self.store = store
        self.owner = owner
        self._open = f"watches/{owner}/open"
        self._closed = f"watches/{owner}/closed"

    def open(self) -> list[Watch]:
        return sorted(self.store.read_all(Watch, self._open), key=lambda watch: watch.registered_at)

    def get(self, id: str) -> Watch:
        if watch := self.store.read(Watch, f"{self._open}/{id}"):
            return watch
        with self.store.at_rest():
            return self._open_or_closed(id)

    def chosen(self, ids: Sequence[str] | None) -> list[Watch]:
        return self.open() if ids is None else [self.get(id) for id in dict.fromkeys(ids)]

    @contextmanager
    def editing(self, ids: Sequence[str]) -> Iterator[list[Watch]]:
        """These watches, saved when the block ends."""
        with self.store.change() as draft:
            yield (watches := list(map(self._open_or_closed, dict.fromkeys(ids))))
            for watch in watches:
                self._save(draft, watch)

    def register(self, watch: Watch) -> Watch:
        """Returns the earlier watch, with its own deadline, if the job is watched already."""
        if watch.probe_command:
            watch.signature = sign(self.store.host.root, *watch.signed_facts())
        with self.store.change() as draft:
            active = [each for each in self.open() if each.active]
            for each in active:
                if (each.source, each.job_id) == (watch.source, watch.job_id):
                    return each
            if len(active) >= MOST_ACTIVE:
                raise BadValue(f"You have {MOST_ACTIVE} active watches already. Unregister one.")
            self._save(draft, watch)
        return watch

    def renew(self, id: str, deadline: str | None, wait_budget: float | None) -> Watch:
        moment = deadline_of(deadline, wait_budget, now())
        with self.editing([id]) as (watch,):
            if not watch.active:
                raise BadValue(f"{id} is no longer active, so it cannot be renewed. Consume it, or watch anew.")
            watch.deadline = now() + DEFAULT_REVIEW if moment is None else moment
            watch.generation += 1
        return watch

    def unregister(self, id: str) -> None:
        with self.editing([id]) as (watch,):
            watch.active = watch.parked = False
            watch.events = [event for event in watch.events if not is_progress(event)]

    def consume(self, ids: Sequence[str] | None, *, only_waking: bool = False) -> list[Event]:
        """Hand over events, each once. An event that would have ended a hold ends it."""
        has_news = wakes if only_waking else lambda watch: bool(watch.events)
        events: list[Event] = []
        if wanted := [watch.id for watch in self.chosen(ids) if has_news(watch)]:
            with self.editing(wanted) as watches:
                for watch in filter(has_news, watches):
                    watch.parked = watch.parked and not wakes(watch)
                    events += watch.events
                    watch.events = []
        return events

    def _open_or_closed(self, id: str) -> Watch:
        if watch := self.store.read(Watch, f"{self._open}/{id}") or self.store.read(Watch, f"{self._closed}/{id}"):
            return watch
        raise BadValue(f"You have no watch {id}. {suggest(id, self.store.names(self._open))}")

    def _save(self, draft: Draft, watch: Watch) -> None:
        if not watch.is_open and self.store.path(f"{self._open}/{watch.id}.json").exists():
            draft.remove(f"{self._open}/{watch.id}")
        draft.put(f"{self._open if watch.is_open else self._closed}/{watch.id}", watch)


def status_of(watch: Watch) -> dict[str, Any]:
    return {
        "id": watch.id,
        "generation": watch.generation,
        "active": watch.active,
        "completion_source": watch.source,
        "job_id": watch.job_id,
        **watch.observation,
        "registered_at": iso(watch.registered_at),
        "deadline": None if watch.deadline is None else iso(watch.deadline),
        "parked": watch.parked,
        "last_admitted": f"{watch.id}-{watch.event_count}" if watch.event_count else None,
        "pending_events": len(watch.events),
    }
