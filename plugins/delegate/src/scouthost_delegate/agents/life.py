"""A child's job, in its own process: turns, and between them the wait for whatever can start another."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import attrs

from scouthost import Cancelled, Context, TaskError
from scouthost_agent import JobLog, Message, Reply, Turn, read_chat
from scouthost_delegate.agents import briefing
from scouthost_delegate.agents.admission import MOST_TURNS
from scouthost_delegate.agents.family import KILLED, Family
from scouthost_delegate.agents.mail import Mailbox
from scouthost_delegate.agents.messaging import busy_children, settle
from scouthost_delegate.clock import now, ticks
from scouthost_delegate.watches.book import Book
from scouthost_delegate.watches.monitor import Monitor
from scouthost_delegate.watches.rules import wakes

# Seconds for which a child that has answered keeps its process, only to look after its active watches.
_LONGEST_VIGIL = 24 * 3600


class Life(JobLog):
    def __init__(self, context: Context, id: str) -> None:
        super().__init__(context)
        self._context = context
        self._id = id
        self._family = Family(context.host)
        self._store = self._family.store
        self._mailbox = Mailbox(self._store, id)
        self._book = Book(self._store, id)
        self._monitor = Monitor(self._book)
        self._transcript = self._store.prepared_path(f"sessions/{id}/agent.chat")

    def run(self) -> dict[str, Any]:
        with self._store.change() as draft:
            child = self._family.require(self._id)
            self._family.put(draft, attrs.evolve(child, jobs=[*child.jobs, self._context.job]))
        self._context.log(f"{child.name} started")
        try:
            reply = self._take_turn()
            while self._await_work(reply):
                reply = self._take_turn()
        except Cancelled:
            # Its parent knows of a cancellation that it asked for, but not of a signal, as at a shutdown.
            self._fail(KILLED)
            raise
        except Exception as error:
            self._fail(str(error) or repr(error))
            raise
        if reply.problem:
            self._context.mark_failed(reply.problem)
        return {"content": reply.content, "transcript": self._context.host.access.relative(self._transcript)}

    def incoming(self) -> Iterable[str]:
        self._monitor.poll()
        texts = list(map(briefing.letter_text, self._mailbox.take()))
        events = self._book.consume(None, only_waking=True)
        return [*texts, briefing.events_text(events)] if events else texts

    def _take_turn(self) -> Reply:
        host = self._context.host
        with self._store.change() as draft:
            child = self._family.require(self._id)
            if child.status == "cancelled":
                raise Cancelled
            if child.turns >= MOST_TURNS:
                raise TaskError(f"{child.name} has had its {MOST_TURNS} turns. Start a new child.")
            self._family.put(draft, attrs.evolve(child, status="running", error=None, turns=child.turns + 1))
        if self._transcript.exists():
            # The turn fetches what has arrived. Taken here, it would be lost if the turn could not begin.
            turn = Turn(host, [*read_chat(self._transcript), Message("user", "[Go on.]")])
        else:
            can_report = host.caller.grant.covers("Delegate", "delegate_send_result")
            opening = [
                *(Message(*each) for each in child.choices),
                Message("system", briefing.role(child.name, can_report)),
                Message("user", child.brief),
            ]
            turn = Turn(host, opening, agent=child.agent, tools=child.tools)
        return turn.run(self, transcript=self._transcript)

    def _await_work(self, reply: Reply) -> bool:
        """True when there is cause for another turn; False when nothing is left that could give any."""
        vigil_ends = now() + _LONGEST_VIGIL
        has_answered = False
        for _ in ticks(self._context.host.caller, None):
            self._monitor.poll()
            has_busy_children = bool(busy_children(self._family))
            watches = [each for each in self._book.open() if each.active]
            is_held = has_busy_children or any(each.parked for each in watches)
            if self._has_news():
                return True
            stays = now() < vigil_ends and bool(watches)
            if (is_held and not reply.problem) or (has_answered and stays):
                continue
            # Senders change the store too, so each either finds this child listening or starts a process for it.
            with self._store.change() as draft:
                if self._has_news():
                    return True
                child = attrs.evolve(self._family.require(self._id), listening=stays)
                if child.status == "running":
                    settle(self._family, draft, child, reply.content, reply.problem)
                else:
                    self._family.put(draft, child)
            has_answered = True
            if not stays:
                break
        return False

    def _has_news(self) -> bool:
        return bool(self._mailbox.unread_count()) or any(map(wakes, self._book.open()))

    def _fail(self, error: str) -> None:
        with self._store.change() as draft:
            if (child := self._family.require(self._id)).status == "running":
                settle(self._family, draft, attrs.evolve(child, listening=False), "", error)
