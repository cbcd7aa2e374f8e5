"""One command's recording, from the command line that starts it to its entry in the journal."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import scouthost_observe
from scouthost import JournalEntry, Recording, name_some, write_atomically
from scouthost_exec.recording.log import Log, Scope
from scouthost_exec.recording.reads import TOOLING
from scouthost_exec.recording.sources import Sources
from scouthost_exec.recording.steps import Effects

if TYPE_CHECKING:
    from scouthost import Host

_ABOUT = "command.json"
_MOST_LISTED = 20
_LONGEST_DESCRIPTION = 100
_NOT_UNDOABLE = "What this command changed cannot be undone, because"


class Lineage(NamedTuple):
    """The arguments of `Context.note_files`."""

    wrote: dict[str, str | None]
    seen: dict[str, str]
    unseen: list[str]


class Recorded(NamedTuple):
    """What is known of an ended command.

    Attributes:
        changed: For its result: what it created, modified and deleted. None if it changed nothing.
        warning: Why it cannot be undone, wholly or in part.
        lineage: What it wrote and from what. None if it only looked, and at too much to digest.
    """

    changed: dict[str, Any] | None = None
    warning: str | None = None
    lineage: Lineage | None = None


class CommandRecording:
    """Made before the launch. Call `finish` once the command has ended, in whatever way.

    Args:
        host: Gives the journal, and the folders in which changes are kept.
        description: The command, for `scouthost undo --list`.
        job: The job that runs it.
        ignored: The job's own files folder, if it has one.
        observe: False to run it untraced.
    """

    def __init__(
        self, host: Host, description: str, job: str | None, *, ignored: Sequence[str] = (), observe: bool = True
    ) -> None:
        self._host = host
        self._ignored = ignored
        self._sources = Sources(host)
        self._recording: Recording | None = None
        self._next: Recording | None = None
        self.describe(description, job)
        self._why_not = "it ran unobserved" if not observe else _why_not_traceable(host)

    @property
    def is_traced(self) -> bool:
        """Whether a recorder stands between the caller and the command."""
        return self._why_not is None

    def describe(self, description: str, job: str | None) -> None:
        """Say what is being recorded from now on."""
        self._about = {"description": _one_line(description), "job": job}

    def command(self, command: Sequence[str], wrappers: int) -> list[str]:
        """Return the command line that runs a command under the recorder. Call it once. See `Scope.wrappers`."""
        if not self.is_traced:
            return list(command)
        self._recording = self._begin()
        access = self._host.access
        ignored = [*(os.path.realpath(access.root / name) for name in ("var/cache", "var/journal")), *self._ignored]
        folders = [
            [f"{str(path).rstrip('/')}/" for path in paths] for paths in (access.writable, access.readable, ignored)
        ]
        settings = {
            "folder": str(self._recording.folder),
            "scope": Scope(f"{access.root}/", folders[0], folders[1], folders[2], wrappers)._asdict(),
            "most_bytes": int(self._host.settings("exec")["undo_megabytes"] * 1e6),
            "caller": os.getpid(),
        }
        # Neither the environment nor the working directory, which commands can change, has a say in what it imports.
        packages = (sys.modules[name] for name in ("scouthost_exec", scouthost_observe.__name__, "lazy_loader"))
        path = [os.path.dirname(package.__path__[0]) for package in packages]
        start = f"import sys; sys.path += {path!a}; from scouthost_exec.recording.recorder import main; main()"
        return [sys.executable, "-I", "-S", "-c", start, json.dumps(settings), *command]

    def has_changed_since(self, moment: float) -> bool:
        """Return whether the command may have changed any file since a time."""
        logs = [Log(str(recording.folder)) for recording in (self._recording, self._next) if recording]
        return not (logs and logs[0].is_traced()) or any(log.last_change() >= moment for log in logs)

    def prepare_next_call(self) -> None:
        """For a session, before each call: make the recording to which the recorder turns when that call ends."""
        if self._recording and not self._next:
            self._next = self._begin()
            Log(str(self._recording.folder)).name_next(str(self._next.folder))

    def finish_call(self) -> Recorded:
        """As `finish`, for the call of a session that has just ended. The recording goes on."""
        if self._recording is None:
            return self.finish()
        if not (self._next and Log(str(self._next.folder)).is_traced()):
            # The recorder has not turned to the next log, so it may still write to this one.
            return Recorded(warning=_warning(self._host, list(Log(str(self._recording.folder)).lines()), []))
        ended, self._recording, self._next = self._recording, self._next, None
        return self._finish(ended)

    def finish(self) -> Recorded:
        """Enter what the command changed into the journal."""
        recording, following = self._recording, self._next
        self._recording = self._next = None
        if recording is None:
            return Recorded(warning=self._why_not and f"{_NOT_UNDOABLE} {self._why_not}.")
        recorded = self._finish(recording)
        if following:
            self._finish(following)
        return recorded

    def _begin(self) -> Recording:
        recording = self._host.journal.begin_recording()
        write_atomically(recording.folder / _ABOUT, json.dumps(self._about))
        return recording

    def _finish(self, recording: Recording) -> Recorded:
        try:
            return _enter(self._host, recording, self._about, self._sources)[0]
        except OSError as error:
            return Recorded(warning=f"What this command changed cannot be undone yet: {error}")
        finally:
            recording.lock.release()


def finish_abandoned(host: Host, recording: Recording) -> list[str]:
    """Enter the recording of a command whose caller was killed."""
    try:
        about = json.loads((recording.folder / _ABOUT).read_bytes())
    except (OSError, ValueError):  # it was killed before its command began
        about = {"description": "a command", "job": None}
    _, entry = _enter(host, recording, about, None)
    if entry is None:
        return []
    return [f"A command was interrupted. `scouthost undo {entry.number}` takes back what it had changed."]


def _enter(
    host: Host, recording: Recording, about: Mapping[str, Any], sources: Sources | None
) -> tuple[Recorded, JournalEntry | None]:
    """Make the journal's entry. An abandoned recording has no `sources`, since it has no job to keep them."""
    log = Log(str(recording.folder))
    lines = list(log.lines())
    effects = Effects(host, log, lines, is_abandoned=sources is None)
    relative = host.access.relative
    wrote = {
        relative(path): digest for path, digest in effects.wrote.items() if not TOOLING.search(f"/{relative(path)}")
    }
    lineage = None
    if sources and ["traced"] in lines:
        sources.add(lines, effects)
        lineage = Lineage(wrote, *sources.facts(effects)) if wrote or sources.are_few else None
    effects.drop_unused_copies()
    lost = sorted(map(relative, effects.lost))
    entry = recording.enter(about["description"], about["job"], effects.steps, lost)
    if entry:
        Log(str(entry.folder)).remove()
        (entry.folder / _ABOUT).unlink(missing_ok=True)
    changed = _summarize(entry, lost) if entry or lost else None
    return Recorded(changed, _warning(host, lines, lost), lineage), entry


def _summarize(entry: JournalEntry | None, lost: list[str]) -> dict[str, Any]:
    groups: dict[str, list[str]] = {"created": [], "modified": [], "deleted": []}
    notable = set(entry.paths) if entry else set()
    for step in entry.steps if entry else ():
        if step.path in notable:
            group = "created" if step.before is None else "deleted" if step.after is None else "modified"
            groups[group].append(f"{step.path}/" if step.is_of_folder else step.path)
    groups |= {"cannot_undo": lost} if lost else {}
    summary: dict[str, Any] = {name: sorted(paths)[:_MOST_LISTED] for name, paths in groups.items()}
    summary["counts"] = {name: len(paths) for name, paths in groups.items()}
    return summary | ({"change": entry.number} if entry else {})


def _warning(host: Host, lines: list[list[Any]], lost: list[str]) -> str | None:
    if ["traced"] not in lines:
        return f"{_NOT_UNDOABLE} tracing is not allowed here. `scouthost doctor` says more."
    sentences = [f"Some changes may not be undone, because {line[1]}." for line in lines if line[0] == "hidden"]
    if lost:
        limit = host.settings("exec")["undo_megabytes"]
        sentences.append(
            f"These cannot come back: {name_some(lost, 5)}. A command keeps copies of up to {limit:g} MB "
            "(undo_megabytes under [plugins.exec]), and none of a pipe, a socket or an unreadable file."
        )
    return " ".join(dict.fromkeys(sentences)) or None


def _why_not_traceable(host: Host) -> str | None:
    if sys.platform != "linux":
        return "commands can be traced only on Linux"
    return None if "observe" in host.plugins else "the plugin observe is off"


def _one_line(text: str) -> str:
    line = " ".join(text[: 10 * _LONGEST_DESCRIPTION].split())
    return line if len(line) <= _LONGEST_DESCRIPTION else f"{line[: _LONGEST_DESCRIPTION - 3]}..."
