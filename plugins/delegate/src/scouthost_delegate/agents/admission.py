"""Starting a child, waking one, and ending one."""

from __future__ import annotations

from typing import Any

import attrs

from scouthost import AccessDenied, Host, ScouthostError, ToolSpec
from scouthost_delegate.agents.family import Child, Family
from scouthost_delegate.agents.planning import Request, plan_child
from scouthost_delegate.background import stop_all
from scouthost_delegate.commands.jobs import commands_of
from scouthost_delegate.errors import BadValue
from scouthost_delegate.identity import VARIABLE

MOST_TURNS = 100


def admit(host: Host, request: Request) -> dict[str, Any]:
    """Check everything, and only then record the child and start its process."""
    family = Family(host)
    child = plan_child(family, request)
    with family.runner(child).starting():
        with family.store.change() as draft:
            # `cancel` has listed this parent's children by now, so nobody would end a later one.
            if (parent := family.get(family.me)) and parent.status == "cancelled":
                raise BadValue("You have been cancelled, and can start no child. End your turn.")
            if any(each.name == child.name and each.status != "cancelled" for each in family.relatives("child")):
                raise BadValue(f"You have a child named {child.name}. Message it, cancel it, or rename this one.")
            if refusal := _lack_of_room(family, child):
                raise BadValue(refusal)
            family.put(draft, child)
        job = _launch(family, child)
    folder = family.store.path(f"sessions/{child.id}")
    return {"rlm_child_id": child.id, "name": child.name, "session_dir": str(folder), "model": child.model, "job": job}


def wake(family: Family, id: str) -> str | None:
    """See to it that a process reads this child's inbox. If none can, return why."""
    runner = family.runner(family.require(id))
    with runner.starting():
        with family.store.change() as draft:
            child = family.require(id)
            if child.listening and runner.has_process():
                return None
            if refusal := _may_not_wake(family, child) or _lack_of_room(family, child):
                return refusal
            family.put(draft, attrs.evolve(child, status="running", error=None, listening=True))
        try:
            _launch(family, child)
        except ScouthostError as error:
            return str(error)
    return None


def cancel(family: Family, child: Child) -> None:
    """End a child, all below it and their background commands, for good. What they sent is kept."""
    doomed = [child]
    with family.store.change() as draft:
        for each in doomed:  # which grows, a generation at a time
            doomed += (below for below in family.children_of(each.id) if below not in doomed)
            family.put(draft, attrs.evolve(family.require(each.id), status="cancelled"))
    stop_all([family.runner(each) for each in doomed])
    stop_all(commands_of(family.store, [each.id for each in doomed]))


def _lack_of_room(family: Family, child: Child) -> str | None:
    most = family.host.settings("delegate")["max_children"]
    if sum(each.id != child.id and family.runner(each).is_alive() for each in family.attended()) < most:
        return None
    return f"{most} children are running in this project (max_children under [plugins.delegate]). Wait, or cancel one."


def _may_not_wake(family: Family, child: Child) -> str | None:
    """Whoever wakes a child lends it a process, so the record must be genuine and ask for nothing that they lack."""
    host = family.host
    if child.signature != child.signed(host):
        return f"{child.name} was started by another user or in another folder, so it cannot go on. Start a new child."
    if child.status == "cancelled" or child.turns >= MOST_TURNS:
        return f"{child.name} is cancelled or has had its {MOST_TURNS} turns. Start a new child."
    try:
        specs = tuple(map(ToolSpec.parse, child.tools))
        if host.caller.grant.narrow(specs).specs != specs:
            raise AccessDenied("Your own tools are more restricted.")
        for folder in child.access["allow_read"]:
            host.access.check_read(folder)
        for folder in child.access["allow_write"]:
            host.access.check_write(folder)
        if child.access["allow_network"] and not host.access.network:
            raise AccessDenied("It was started with --allow-network.")
        if child.access["allow_git"] and not host.access.git:
            raise AccessDenied("It was started with --allow-git.")
    except AccessDenied as error:
        return f"{child.name} is idle, and only a caller with all its rights can wake it. {error}"
    return None


def _launch(family: Family, child: Child) -> str:
    authority = family.host.to_json() | {"access": child.access, "grant": child.tools}
    return family.runner(child).start(authority, "_child", {"id": child.id}, {VARIABLE: child.id})
