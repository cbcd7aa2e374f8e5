"""Agents' chats: their list, and each one's messages with the jobs and children of its tool calls."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from starlette.responses import Response

from scouthost import ParameterError
from scouthost_agent import Message, read_chat
from scouthost_web.stock.jobs import JobRow
from scouthost_web.views.previews import readable
from scouthost_web.visit import Visit, route

_CHATS, _MESSAGES = 50, 100
_LARGEST_OPENED = 200_000
_MOST_CHILDREN = 20
# What is only there for the model's provider, or for fitting the chat into its context.
_HIDDEN_ROLES = ("reasoning", "shortened")


class Chat(NamedTuple):
    """A file of messages.

    Attributes:
        kind: Who keeps it.
        opening: What was asked in it.
    """

    time: float
    path: str
    kind: str
    name: str
    opening: str = ""
    is_running: bool = False


class Said(NamedTuple):
    """A message, or a tool call together with its output.

    Attributes:
        role: The message's; `call` for a call, and `turn` for the start of a turn.
        text: A message's text, or a tool's name.
        output: The record of a call's output, once it has one.
    """

    role: str
    text: str
    arguments: Any = None
    output: dict[str, Any] | None = None


def list_chats(visit: Visit) -> Response:
    jobs = visit.site.jobs.get()
    chats = {chat.path: chat for chat in _stored_chats(visit)}
    for turn in reversed(jobs.value.turns):
        if chat := _chat_of_turn(turn):
            chats[chat.path] = chat
    page = visit.page_of(sorted(chats.values(), reverse=True), _CHATS)
    # A chat file that was deleted or taken back is left out only here, where few have to be looked for.
    shown = [_with_opening(visit, chat) for chat in page.items if (visit.host.root / chat.path).is_file()]
    return visit.render("conversations", jobs=jobs, page=page, chats=shown)


def show_chat(visit: Visit) -> Response:
    file = readable(visit, visit.query.get("path") or ".")
    path = visit.host.access.relative(file)
    said = _paired(read_chat(file))
    page = visit.page_of(said, _MESSAGES, default=len(said))
    shown = [(message, list(_children(visit, message.output or {}))) for message in page.items]
    return visit.render("conversation", path=path, job=visit.host.jobs.id_of(path), page=page, shown=shown)


def _stored_chats(visit: Visit) -> Iterator[Chat]:
    host = visit.host
    for file in host.root.glob("var/agent_chats/*.chat"):
        yield from _found(visit, file, "chat", file.stem)
    for file in host.root.glob("var/delegate/sessions/*/agent.chat"):
        yield from _found(visit, file, "child", file.parent.name)
    for store in {store.directory.resolve() for store in host.storage_maps("var/cortex")}:
        for folder, folders, names in os.walk(shelf := store / "conversations"):
            folders[:] = [name for name in folders if not name.startswith(".") and not name.endswith(".files")]
            for file in (Path(folder, name) for name in names if not name.startswith(".")):
                if file.suffix != ".info" or file.stem not in names:
                    yield from _found(visit, file, "cortex", str(file.relative_to(shelf)))


def _found(visit: Visit, file: Path, kind: str, name: str) -> Iterator[Chat]:
    with suppress(OSError):
        yield Chat(file.stat().st_mtime, visit.host.access.relative(file), kind, name)


def _chat_of_turn(turn: JobRow) -> Chat | None:
    """Return where a turn's messages are. They reach its chat file, or Cortex, only when it has ended."""
    is_running = turn.status == "running"
    if turn.chat and turn.status == "done":
        return Chat(turn.end or turn.start, turn.chat, "chat", turn.chat.removeprefix("var/agent_chats/"))
    if turn.workflow == "Agent" or (turn.workflow == "Cortex" and is_running):
        opening = turn.summary if turn.workflow == "Agent" else ""
        return Chat(turn.end or turn.start, turn.transcript, "turn", turn.chat or "ask", opening, is_running)
    return None


def _with_opening(visit: Visit, chat: Chat) -> Chat:
    with suppress(ParameterError, OSError):
        if not chat.opening and (file := readable(visit, chat.path)).stat().st_size <= _LARGEST_OPENED:
            return chat._replace(opening=next((text for role, text in read_chat(file) if role == "user"), "")[:300])
    return chat


def _paired(messages: list[Message]) -> list[Said]:
    said: list[Said] = []
    waiting: dict[str, int] = {}
    for role, text in messages:
        record = _json_object(text) if role.startswith("function_call") else {}
        call = str(record.get("id"))
        if role == "function_call" and record:
            waiting[call] = len(said)
            said.append(Said("call", str(record.get("name")), record.get("arguments")))
        elif role == "function_call_output" and call in waiting:
            at = waiting.pop(call)
            said[at] = said[at]._replace(output=record)
        elif role == "meta":
            if job := re.search(r"\bjob=(\S+/\S+/\S+)", text):
                said.append(Said("turn", job[1]))
        elif role not in _HIDDEN_ROLES:
            said.append(Said(role, text))
    return said


def _children(visit: Visit, output: dict[str, Any]) -> Iterator[str]:
    """Yield the chats of the agents that a call started: a delegated child, or one that was asked."""
    host, step = visit.host, output.get("step")
    paths = []
    if child := _json_object(output.get("content")).get("rlm_child_id"):
        paths.append(f"var/delegate/sessions/{child}/agent.chat")
    if isinstance(step, str) and host.jobs.id_meant_by(step) and (record := host.jobs.read(step)):
        started = filter(None, map(host.jobs.read, record.details.children[:_MOST_CHILDREN]))
        paths += (JobRow.of(job).transcript for job in (record, *started))
    yield from (path for path in paths if os.path.isfile(host.root / path))


def _json_object(text: object) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(text, str) and isinstance(record := json.loads(text), dict):
            return record
    return {}


ROUTES = [route("/conversations", list_chats), route("/conversation", show_chat)]
