"""Taking back a turn: every change that its jobs made, and its messages in the chat file."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scouthost import Host, JobRecord, ParameterError
from scouthost_agent.listener import one_line


class TakenBack(NamedTuple):
    """A turn that was taken back.

    Attributes:
        prompt: What it had been asked, if it was given a prompt.
        paths: The files that are as they were before it.
    """

    prompt: str | None
    paths: list[str]

    def __str__(self) -> str:
        asked = f' "{one_line(self.prompt)}"' if self.prompt else ""
        return f"Took back the turn{asked}: {', '.join(self.paths)}"


class _Change(NamedTuple):
    """What is needed of an entry of the journal."""

    number: int
    time: float
    job: str | None
    paths: list[str]


def take_back_turn(host: Host, chat: Path | None = None) -> TakenBack:
    """Take back the newest turn that still shows in the files, or the newest of one chat. It is all or nothing."""
    in_effect = list(_changes_in_effect(host))
    wanted = host.access.relative(host.access.resolve(chat)) if chat else None
    for id in host.jobs.newest("Agent", "ask"):
        if (turn := host.jobs.read(id)) is None or turn.status == "running":
            continue
        if wanted and not any(change.job == id and wanted in change.paths for change in in_effect):
            continue
        jobs = _jobs_started_by(host, turn)
        # A job that was replayed in this turn made its changes before it.
        changes = [change for change in in_effect if change.job in jobs and change.time >= turn.info["start"]]
        if paths := _undo_all(host, changes):
            return TakenBack(turn.info["inputs"].get("prompt"), paths)
    where = f" of {wanted}" if wanted else ""
    raise ParameterError(f"There is no turn{where} to take back. `scouthost undo --list` shows the recorded changes.")


def _changes_in_effect(host: Host) -> Iterator[_Change]:
    """Yield the changes that have not been undone, newest first. An undo that was itself undone does not count."""
    undone: set[int] = set()
    for entry in host.journal.entries():
        if entry.number in undone:
            continue
        if entry.undoes is None:
            yield _Change(entry.number, entry.time, entry.job, entry.paths)
        else:
            undone.update((entry.undoes, *entry.passed_over))


def _jobs_started_by(host: Host, turn: JobRecord) -> set[str]:
    found, pending = {turn.id}, list(turn.links)
    while pending:
        if (id := pending.pop()) not in found:
            found.add(id)
            if record := host.jobs.read(id):
                pending += record.links
    return found


def _undo_all(host: Host, changes: list[_Change]) -> list[str]:
    """Undo changes in the order given, and return their paths. If one cannot be undone, make the others again."""
    undone: list[_Change] = []
    try:
        for change in changes:
            try:
                host.undo(change.number)
            except ParameterError as refusal:
                if "is already undone" not in str(refusal):  # by hand, which is as good
                    raise ParameterError(f"Nothing of the turn was taken back. {refusal}") from None
            else:
                undone.append(change)
    except BaseException:
        for change in reversed(undone):
            host.undo(next(entry.number for entry in host.journal.entries() if entry.undoes == change.number))
        raise
    return sorted({path for change in undone for path in change.paths})
