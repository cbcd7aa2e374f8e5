"""Children's records, and who is whose parent."""

from __future__ import annotations

from typing import Any, Literal

import attrs

from scouthost import Host, suggest
from scouthost_delegate.background import Runner
from scouthost_delegate.errors import BadValue
from scouthost_delegate.identity import ROOT, caller_id
from scouthost_delegate.signing import sign
from scouthost_delegate.store import Draft, Store

Status = Literal["running", "completed", "error", "cancelled"]

KILLED = "Its process ended before it had finished. Send it a message to let it go on."


@attrs.define(kw_only=True)
class Child:
    """A child agent.

    Attributes:
        tools: The specs of all that it may call.
        access: Its paths, network and git, as `Host.to_json` has them.
        brief: The text of its first message.
        choices: Chat directives, as pairs, that choose its model.
        status: As last recorded. If its process was killed, that still says `running`.
        listening: Whether a process has undertaken to read its inbox.
        turns: How many it has begun.
        jobs: One for each process that it has had.
        signature: Covers all that decides what it can do.
    """

    id: str
    name: str
    parent: str
    depth: int
    agent: str
    model: str
    thinking: str | None
    tools: list[str]
    access: dict[str, Any]
    brief: str
    choices: list[list[str]]
    started_at: float
    status: Status = "running"
    error: str | None = None
    listening: bool = True
    turns: int = 0
    jobs: list[str] = attrs.field(factory=list)
    signature: str = ""

    def signed(self, host: Host) -> str:
        identity = self.id, self.parent, self.depth
        return sign(host.root, "child", *identity, self.agent, self.tools, self.access, self.brief, self.choices)


class Family:
    """A project's children, as one caller sees them.

    Attributes:
        me: The caller's id.
    """

    def __init__(self, host: Host) -> None:
        self.host = host
        self.store = Store(host)
        self.me = caller_id(self.store)

    def get(self, id: str) -> Child | None:
        return None if id == ROOT else self.store.read(Child, f"agents/{id}")

    def require(self, id: str) -> Child:
        if (child := self.get(id)) is None:
            raise BadValue(f"The record of {id} has been removed from var/delegate/agents. Start another child.")
        return child

    def put(self, draft: Draft, child: Child) -> None:
        draft.put(f"agents/{child.id}", child)

    def children_of(self, parent: str) -> list[Child]:
        found = (child for child in self.store.read_all(Child, "agents") if child.parent == parent)
        return sorted(found, key=lambda child: child.started_at)

    def attended(self) -> list[Child]:
        """Those with a process, or with one that was killed. Unlike `children_of`, it is cheap enough to poll."""
        return [child for runner in Runner.all(self.store, "agent") if (child := self.get(runner.id))]

    def runner(self, child: Child) -> Runner:
        return Runner(self.store, child.id)

    def relatives(self, role: str) -> list[Child]:
        """The caller's children, or its siblings."""
        if role == "child":
            return self.children_of(self.me)
        me = self.get(self.me)
        return [each for each in self.children_of(me.parent) if each.id != me.id] if me else []

    def find(self, role: str, reference: str) -> Child:
        """By id, or by name; of several with one name, the latest."""
        relatives = self.relatives(role)
        if found := [each for each in relatives if reference in (each.id, each.name)]:
            return found[-1]
        raise BadValue(f"You have no {role} {reference[:100]}. {suggest(reference, [each.name for each in relatives])}")

    def row(self, child: Child) -> dict[str, Any]:
        is_alive = self.runner(child).is_alive()
        if not is_alive:
            child = self.require(child.id)  # it may have ended in good order since it was read
        was_killed = child.status == "running" and not is_alive
        return {
            "rlm_child_id": child.id,
            "active_session_id": child.id if is_alive else None,
            "session_id": child.id,
            "session_name": child.name,
            "session_dir": str(self.store.path(f"sessions/{child.id}")),
            "status": "error" if was_killed else child.status,
            "error": KILLED if was_killed else child.error,
            "job": child.jobs[-1] if child.jobs else None,
        }

    def directory(self) -> dict[str, Any]:
        """The caller, and all whom it can send to."""
        me = self.get(self.me)
        parent = [self._entry(self.get(me.parent)) | {"relationship": "parent"}] if me else []
        others = [
            self._entry(each) | {"relationship": role} for role in ("sibling", "child") for each in self.relatives(role)
        ]
        current = {key: value for key, value in self._entry(me).items() if key != "status"}
        return {"current": current, "entries": [*parent, *others]}

    def _entry(self, child: Child | None) -> dict[str, Any]:
        if child is None:
            return {"name": ROOT, "id": ROOT, "depth": 0, "status": "running"}
        return {"name": child.name, "id": child.id, "depth": child.depth, "status": self.row(child)["status"]}
