"""Running one step of a refresh so that it can be undone, and undoing it if it fails or destroys a person's work."""

from __future__ import annotations

import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import scouthost
from scouthost import Context, Host, JournalEntry, State, TaskError, name_some
from scouthost_jobs.results.lineage import Lineage
from scouthost_jobs.results.recipes import Step
from scouthost_jobs.results.rerunning import Rerun, Rerunner


def run_undoably(context: Context, rerunner: Rerunner, lineage: Lineage, step: Step) -> tuple[Rerun, list[int]]:
    """Return the step's job, and the numbers of the journal entries that it made."""
    journal = context.host.journal
    last = max(journal.numbers(), default=0)

    def own_entries() -> list[JournalEntry]:
        """Others may have made changes meanwhile."""
        job = rerunner.last_job
        record = job.record if job and job.is_recorded else None
        jobs = {context.job, *([record.id, *record.links] if record else [])}
        entries = (journal.entry(number) for number in sorted(journal.numbers()) if number > last)
        return [entry for entry in entries if entry.job in jobs]

    try:
        with _keeping_outputs(context, step, own_entries):
            rerun = rerunner.run(step)
        if sources := _overwritten_sources(lineage, own_entries(), step):
            raise TaskError(f"it now also overwrites {name_some(sources, 3)}, which it did not make. Run it yourself.")
    except TaskError:
        # Half a result is worth less than the earlier one.
        if entries := own_entries():
            context.host.undo_together(entry.number for entry in entries)
        raise
    return rerun, [entry.number for entry in own_entries()]


def _overwritten_sources(lineage: Lineage, entries: list[JournalEntry], step: Step) -> list[str]:
    sources = []
    for entry in entries:
        for change in entry.steps:
            is_foreseen = change.path in step.writes or change.path not in entry.paths
            if change.before and change.before.kind == "file" and not is_foreseen:
                earlier = change.before.content or lineage.host.digests.of(entry.folder / f"{change.number}.before")
                if not lineage.recipe_for_file(change.path, earlier).steps:
                    sources.append(change.path)
    return sources


@contextmanager
def _keeping_outputs(context: Context, step: Step, own_entries: Callable[[], list[JournalEntry]]) -> Iterator[None]:
    """A project's task writes its files itself, past the journal, so its known outputs are copied first."""
    host = context.host
    if step.workflow in host.catalog.installed or not step.writes:
        yield
        return
    files = [host.access.check_write(path) for path in step.writes]
    recording = host.journal.begin_recording()
    earlier = [_state_of(host, file) for file in files]
    changes = []
    try:
        for number, file in enumerate(files):
            if earlier[number]:
                shutil.copy2(file, recording.folder / f"{number}.before")
        yield
    finally:
        journaled = {change.path for entry in own_entries() for change in entry.steps}
        for number, (file, before) in enumerate(zip(files, earlier, strict=True)):
            path, after = host.access.relative(file), _state_of(host, file)
            if after != before and path not in journaled:
                changes.append(scouthost.Step(number, path, before and before._replace(content=""), after))
        recording.enter(f"refresh {step.task}", context.job, changes, ())


def _state_of(host: Host, file: Path) -> State | None:
    return State("file", stat.S_IMODE(file.stat().st_mode), host.digests.of(file)) if file.is_file() else None
