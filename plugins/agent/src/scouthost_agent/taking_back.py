"""Taking back a turn: every change that its jobs made, and its messages in the chat file."""

from pathlib import Path
from typing import NamedTuple

from scouthost import Host, JobRecord, JournalEntry, ParameterError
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


def take_back_turn(host: Host, chat: Path | None = None) -> TakenBack:
    """Take back the newest turn that still shows in the files, or the newest of one chat. It is all or nothing."""
    in_effect = [entry for entry, is_undone in host.journal.history() if entry.undoes is None and not is_undone]
    wanted = host.access.relative(host.access.resolve(chat)) if chat else None
    for id in host.jobs.newest("Agent", "ask"):
        if (turn := host.jobs.read(id)) is None or turn.status == "running":
            continue
        if wanted and not any(change.job == id and wanted in change.paths for change in in_effect):
            continue
        jobs = _jobs_started_by(host, turn)
        # A job that was replayed in this turn made its changes before it.
        changes = [change for change in in_effect if change.job in jobs and change.time >= turn.details.start]
        if paths := _undo_all(host, changes):
            return TakenBack(turn.details.inputs.get("prompt"), paths)
    where = f" of {wanted}" if wanted else ""
    raise ParameterError(f"There is no turn{where} to take back. `scouthost undo --list` shows the recorded changes.")


def _jobs_started_by(host: Host, turn: JobRecord) -> set[str]:
    found, pending = {turn.id}, list(turn.links)
    while pending:
        if (id := pending.pop()) not in found:
            found.add(id)
            if record := host.jobs.read(id):
                pending += record.links
    return found


def _undo_all(host: Host, changes: list[JournalEntry]) -> list[str]:
    """Undo changes as one, and return their paths. There are none if they were all taken back by hand."""
    if not changes:
        return []
    try:
        host.undo_together(change.number for change in changes)
    except ParameterError as refusal:
        if "is already undone" in str(refusal):
            return []
        raise ParameterError(f"Nothing of the turn was taken back. {refusal}") from None
    return sorted(next(entry for entry in host.journal.entries() if entry.undoes == changes[0].number).paths)
