"""An index of the job store. Each update reads only the folders, and in them the records, that have changed."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from scouthost import Host, JobRecord, is_settled, stamp_of

_LONGEST_SUMMARY = 300
# An input that says by itself what a call does.
_TELLING_INPUTS = ("cmd", "prompt")


class JobRow(NamedTuple):
    """What lists show of a job.

    Attributes:
        task: The name by which a person knows it, which for `scouthost run` is `bash`.
        summary: Its inputs on one line.
        words: What a filter searches, in lower case.
        lineage: Is the same for the jobs that were asked for with the same inputs.
        children: The jobs that it started.
        chat: The chat file that it continued, if it is an agent's turn.
    """

    id: str
    workflow: str
    task: str
    status: str
    start: float
    end: float | None
    summary: str
    words: str
    lineage: str | None
    children: tuple[str, ...]
    chat: str | None

    @classmethod
    def of(cls, record: JobRecord) -> JobRow:
        details = record.details
        workflow, task, _ = record.id.split("/")
        call = details.call
        summary, chat = _summarize(call.inputs), details.inputs.get("chat")
        return cls(
            id=record.id,
            workflow=workflow,
            task=call.task or task,
            status=record.status,
            start=details.start,
            end=details.end,
            summary=summary,
            words=f"{record.id} {call.task} {summary}".casefold(),
            lineage=details.lineage,
            children=tuple(details.children),
            chat=chat if (workflow, task) == ("Agent", "ask") else None,
        )

    @property
    def is_turn(self) -> bool:
        return (self.workflow, self.task) in (("Agent", "ask"), ("Cortex", "continue"), ("Delegate", "_child"))

    @property
    def transcript(self) -> str:
        """Where its messages are, if it is an agent's turn. Those of a turn in Cortex become its result."""
        is_result = (self.workflow, self.task, self.status) == ("Cortex", "continue", "done")
        return f"var/jobs/{self.id}" if is_result else f"var/jobs/{self.id}.files/agent.chat"


class Jobs:
    """All the jobs at one moment.

    Attributes:
        rows: Newest first.
        by_task: The rows of each `Workflow/task`, newest first.
        by_request: The same for each task and lineage.
    """

    def __init__(self, rows: Iterable[JobRow] = ()) -> None:
        self.rows = sorted(rows, key=lambda row: row.start, reverse=True)
        self.running = [row for row in self.rows if row.status == "running"]
        self.turns = [row for row in self.rows if row.is_turn]
        self.by_task: dict[str, list[JobRow]] = {}
        self.by_request: dict[tuple[str, str | None], list[JobRow]] = {}
        self._children = {row.id: row.children for row in self.rows if row.children}
        self._parents: dict[str, JobRow] = {}
        for row in self.rows:
            task = sys.intern(row.id.rpartition("/")[0])
            self.by_task.setdefault(task, []).append(row)
            self.by_request.setdefault((task, row.lineage), []).append(row)
            # Later callers only replayed the child, so the earliest one stays.
            for child in row.children:
                self._parents[child] = row

    def __len__(self) -> int:
        return len(self.rows)

    def parent_of(self, id: str) -> JobRow | None:
        return self._parents.get(id)

    def family_of(self, id: str) -> set[str]:
        """Return a job with those that it started, and those that they did."""
        family, pending = set(), [id]
        while pending:
            if (member := pending.pop()) not in family:
                family.add(member)
                pending += self._children.get(member, ())
        return family

    def origin_of(self, id: str, time: float) -> str:
        """Return the outermost job on whose behalf this one acted at a time: a turn, a refresh, or itself."""
        seen = {id}
        while (parent := self._parents.get(id)) and parent.start <= time and parent.id not in seen:
            id = parent.id
            seen.add(id)
        return id


class JobIndex:
    """Keeps a row for each record. One thread at a time may use it."""

    def __init__(self, host: Host) -> None:
        self._store = host.jobs
        self._stamps: dict[str, object] = {}
        self._folders: dict[str, dict[str, tuple[int, JobRow]]] = {}
        self._jobs = Jobs()

    def update(self) -> Jobs:
        folders = list(self._store.task_folders())
        # A job that is killed changes nothing in its folder.
        outdated = {row.id for row in self._jobs.running if self._has_ended(row.id)}
        for id in outdated:
            self._stamps.pop(f"{id.rpartition('/')[0]}/", None)
        changed = [folder for folder in folders if self._update_folder(folder, outdated)]
        if changed or len(folders) != len(self._folders):
            self._folders = {folder: self._folders.get(folder, {}) for folder in folders}
            self._jobs = Jobs(row for rows in self._folders.values() for _, row in rows.values())
        return self._jobs

    def _has_ended(self, id: str) -> bool:
        record = self._store.read(id)
        return record is None or record.status != "running"

    def _update_folder(self, folder: str, outdated: set[str]) -> bool:
        """Read a task's folder if it may have changed, and return whether it was read."""
        try:
            status = os.stat(self._store.location(folder))
        except FileNotFoundError:
            return False
        if self._stamps.get(folder) == stamp_of(status):
            return False
        is_lasting = is_settled(status)
        known, rows = self._folders.get(folder, {}), {}
        for id, entry in self._store.entries(*folder.split("/")[:2]):
            with suppress(FileNotFoundError):
                modified = entry.stat().st_mtime_ns
                if id in known and known[id][0] == modified and id not in outdated:
                    rows[id] = known[id]
                elif record := self._store.read(id):
                    rows[id] = modified, JobRow.of(record)
        self._folders[folder] = rows
        self._stamps[folder] = stamp_of(status) if is_lasting else None
        return True


def _summarize(inputs: Mapping[str, Any]) -> str:
    telling = [inputs[name] for name in _TELLING_INPUTS if isinstance(inputs.get(name), str)]
    if telling:
        text = telling[0]
    elif isinstance(words := inputs.get("words"), list):  # of a `scouthost run` that is running, or wrote nothing
        text = " ".join(map(str, words))
    else:
        given = ((name, value) for name, value in inputs.items() if value is not None and value is not False)
        text = " ".join(f"{name}={_brief(value)}" for name, value in given)
    return " ".join(text[:_LONGEST_SUMMARY].split())


def _brief(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:80]}…"
