"""Running one step of a refresh so that it can be undone, and undoing it if it fails or destroys a person's work."""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import scouthost
from scouthost import Context, Host, JournalEntry, ScouthostError, State, TaskError, name_some
from scouthost_jobs.results.conventions import is_backup, is_log
from scouthost_jobs.results.lineage import Lineage
from scouthost_jobs.results.recipes import NETWORK, Step
from scouthost_jobs.results.rerunning import Rerun, Rerunner


def run_undoably(
    context: Context, rerunner: Rerunner, lineage: Lineage, step: Step, needed: Sequence[str]
) -> tuple[Rerun, list[int]]:
    """Return the step's job, and the numbers of the journal entries that it made. It must write the `needed` files."""
    journal = context.host.journal
    last = max(journal.numbers(), default=0)

    rerunner.last_job = None

    def own_entries() -> list[JournalEntry]:
        """Others may have made changes meanwhile."""
        job = rerunner.last_job
        record = job.record if job and job.is_recorded else None
        jobs = {context.job, *([record.id, *record.links] if record else [])}
        entries = (journal.entry(number) for number in sorted(journal.numbers()) if number > last)
        return [entry for entry in entries if entry.job in jobs or _was_interrupted(context.host, entry, step)]

    try:
        _clear_outputs(context, lineage, step)
        with _keeping_outputs(context, step, own_entries):
            rerun = rerunner.run(step)
        if sources := _overwritten_sources(lineage, own_entries(), step):
            raise TaskError(f"it now also overwrites {name_some(sources, 3)}, which it did not make. Run it yourself.")
        if absent := [path for path in needed if not (context.root / path).exists()]:
            raise TaskError(f"it no longer writes {absent[0]}. Cite what it writes now, or delete that file.")
    except BaseException as error:
        # Half a result is worth less than the earlier one, also when the refresh was interrupted.
        if entries := own_entries():
            context.host.undo_together(entry.number for entry in entries)
        if isinstance(error, ScouthostError) and not isinstance(error, TaskError):
            raise TaskError(str(error)) from error
        raise
    return rerun, [entry.number for entry in own_entries()]


def _was_interrupted(host: Host, entry: JournalEntry, step: Step) -> bool:
    """Return whether an entry is that of the step as this process ran it. An interrupted job has no id to go by."""
    record = host.jobs.read(entry.job) if entry.job else None
    if record is None or record.status != "aborted":
        return False
    return (record.details.pid, record.details.task) == (os.getpid(), step.task)


def _clear_outputs(context: Context, lineage: Lineage, step: Step) -> None:
    """Remove what a command made last time, so that it neither appends to that nor takes it for a cache."""
    # What may have come from elsewhere may not come again.
    if not step.is_command or step.is_blind or NETWORK in step.unpinned:
        return
    outputs = dict.fromkeys(_made_anew(step))
    # A claim's recipe may be older than the latest run, which may have written further files.
    for run in {_run_that_left(lineage, step, path) for path in outputs}:
        if run and not run.is_blind and NETWORK not in run.unpinned:
            outputs |= dict.fromkeys(path for path in _made_anew(run) if lineage.digest(path) == run.writes[path])
    read = {path for path, _ in step.files_read()}
    paths = [path for path in outputs if path not in read and _is_plain_file(context.root / path)]
    if paths:
        with context.change(f"refresh: clear the outputs of {step.task}") as change:
            for path in paths:
                change.delete(path)


def _made_anew(step: Step) -> list[str]:
    read = {path for path, _ in step.files_read()}
    return [path for path, digest in step.writes.items() if digest and path not in read and not is_log(path)]


def _run_that_left(lineage: Lineage, step: Step, path: str, digest: str | None = None) -> Step | None:
    """Return the latest run of a step's call that gave a path this content, by default its present one."""
    runs = (made.step for _, made in lineage.writers((path, digest or lineage.digest(path))))
    return next((run for run in runs if run.call == step.call), None)


def _is_plain_file(path: Path) -> bool:
    """A link, or a file that someone has made private, would not come back as such."""
    if path.is_symlink() or not path.is_file():
        return False
    status = os.stat(path)
    is_as_open_as_its_folder = status.st_mode & 0o044 >= os.stat(path.parent).st_mode & 0o044
    return status.st_nlink == 1 and is_as_open_as_its_folder


def _overwritten_sources(lineage: Lineage, entries: list[JournalEntry], step: Step) -> list[str]:
    """Return the files that a step changed or removed unforeseen, and that no recipe could make again."""
    sources = []
    for entry in entries:
        notable = set(entry.paths)
        for change in entry.steps:
            if change.before is None or change.before.kind != "file":
                continue
            if change.path in step.writes or change.path not in notable:
                continue
            earlier = change.before.content or lineage.host.digests.of(entry.folder / f"{change.number}.before")
            if _is_own_backup(lineage, step, change.path, earlier):
                continue
            if not lineage.recipe_for_file(change.path, earlier, with_value=False).is_derived:
                sources.append(change.path)
    return sources


def _is_own_backup(lineage: Lineage, step: Step, path: str, digest: str) -> bool:
    """Return whether a file is the copy that a step such as `sed -i.bak` left of a derived file that it edits."""
    is_of_edited_file = is_backup(path) and any(path.startswith(edited) for edited, _ in step.files_consumed())
    return is_of_edited_file and _run_that_left(lineage, step, path, digest) is not None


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
