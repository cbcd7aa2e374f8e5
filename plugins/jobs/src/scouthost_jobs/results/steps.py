"""From a job's record to a step of a recipe."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from scouthost import Host, JobDetails, JobRecord, ParameterError
from scouthost_jobs.results import conventions
from scouthost_jobs.results.portable import job_placeholder, map_text, without_folder
from scouthost_jobs.results.recipes import COMMANDS, MISSING, NETWORK, OWN_WORKFLOW, Step, path_in
from scouthost_secrets import is_env_file

_PORTABLE_FACTS = ("file", "code", "matches", "listing")
# How a command is run is up to whoever repeats it.
_MANNERS = ("timeout", "observe", "background", "overwrite")
_LONGEST_VALUE = 200


class Made(NamedTuple):
    """A step, and the records of the jobs whose results it used."""

    step: Step
    used: list[JobRecord]


def step_of(host: Host, record: JobRecord) -> Made:
    """Describe a job with its dependencies as one step, since calling it again runs them too."""
    details = record.details
    inputs = _inputs_to_repeat(host, record)
    notes, job_inputs = _Notes(host), []
    for dependency in details.dependencies:
        if dependency.form == "input" and (source := dependency.id and host.jobs.read(dependency.id)):
            inputs[dependency.parameter] = source.id
            job_inputs.append(dependency.parameter)
            notes.used[source.id] = source
    for inner in _with_dependencies(host, record, notes):
        notes.add(inner.details)
    notes.add_jobs_named_in(inputs)
    notes.drop_incidental_files()
    notes.narrow_listings()
    text = json.dumps(inputs)
    ids = {used.id: result_digest(used) for used in notes.used.values()}
    step = Step(
        workflow=OWN_WORKFLOW if _is_the_projects_own(host, details) else details.workflow,
        task=details.call.task,
        inputs=map_text(inputs, lambda value: _portable(value, str(host.root), ids)),
        job_inputs=job_inputs,
        reads=dict(sorted(notes.reads.items())),
        uses={digest: None if id in text else id for id, digest in ids.items()},
        writes=dict(sorted(notes.writes.items())),
        result=result_digest(record),
        versions=dict(sorted(notes.versions.items())),
        unpinned=sorted(notes.unpinned),
        is_blind=notes.is_blind,
        one_off="it changes the git repository" if conventions.changes_repository(_command_of(details)) else None,
        job=record.id,
    )
    return Made(step, list(notes.used.values()))


def is_authored(step: Step, record: JobRecord) -> bool:
    """Return whether a job only wrote down what it was given, as `write` and `patch` do. Its files are sources."""
    if step.is_command:
        return conventions.is_only_git(_command_of(record.details))
    if record.details.observed or step.uses:
        return False
    return all(step.writes.get(path) for path, _ in step.files_read())


def private_state(host: Host, digest: str) -> str:
    """Return a digest in a form that gives nothing away: a mark of this job store's salt, then the salted digest."""
    mark, salted = (host.facts.state("variable X", {"X": text}) for text in ("", digest))
    return f"{mark[:8]} {salted[:16]}"


def result_digest(record: JobRecord) -> str:
    """Return the digest of a job's result; for a command, whose result names its own change, of what it printed."""
    if _is_command(record.details):
        return hashlib.sha256(_printed(record).encode(errors="replace")).hexdigest()
    return record.digest or MISSING


def result_value(host: Host, record: JobRecord) -> str | None:
    """Return a job's result if it is short text."""
    return _short(_printed(record)) if _is_command(record.details) else file_value(host, record.path)


def file_value(host: Host, path: str | os.PathLike[str]) -> str | None:
    """Return a file's content if it is short text. A recipe or a link may name any path, so access is checked."""
    with suppress(OSError, UnicodeDecodeError, ParameterError):
        real = host.access.check_read(path)
        if real.is_file() and not is_env_file(real.name):
            with real.open("rb") as file:
                content = file.read(_LONGEST_VALUE + 1)
            return _short(content.decode())
    return None


def _short(text: str) -> str | None:
    return text.strip() if len(text.encode(errors="replace")) <= _LONGEST_VALUE and "\0" not in text else None


def _is_command(details: JobDetails) -> bool:
    return details.workflow == "ComputerUse" and details.task in COMMANDS


def _inputs_to_repeat(host: Host, record: JobRecord) -> dict[str, Any]:
    given = {**record.details.call.inputs, **_inputs_passed_on(host, record)}
    if record.details.workflow in host.catalog.installed:
        return {name: value for name, value in given.items() if value is not None and name not in _MANNERS}
    # A project's task may mean anything by `background` or `timeout`, and None need not be its default.
    return {name: value for name, value in given.items() if name != "overwrite"}


def _inputs_passed_on(host: Host, record: JobRecord) -> dict[str, Any]:
    """Return the inputs that a call had for its dependencies. An earlier release kept them only in their records."""
    if "passed_on" in record.info:
        return dict(record.details.passed_on)
    inputs: dict[str, Any] = {}
    for dependency in record.details.dependencies:
        if dependency.form == "one" and (inner := dependency.id and host.jobs.read(dependency.id)):
            inputs |= {**inner.details.inputs, **_inputs_passed_on(host, inner)}
    return {name: value for name, value in inputs.items() if name not in record.details.inputs}


def _command_of(details: JobDetails) -> str:
    return str(details.inputs.get("cmd") or "") if details.workflow == "ComputerUse" else ""


def _is_the_projects_own(host: Host, details: JobDetails) -> bool:
    """A workflow's name changes with its folder's, and when drafts get a workflow.py. Where its code lies does not."""
    if details.workflow in host.catalog.installed:
        return False
    files = [path_in(fact) for fact in details.written_in]
    is_inside = bool(files) and not any(file.startswith(("/", "../")) for file in files)
    has_own_workflow = any(file.endswith("/workflow.py") for file in files)
    return (is_inside and not has_own_workflow) or details.workflow == host.project.name


def _printed(record: JobRecord) -> str:
    try:
        return str(json.loads(record.path.read_bytes())["stdout"])
    except (OSError, ValueError, KeyError, TypeError):
        return ""


def _portable(text: str, root: str, ids: Mapping[str, str]) -> str:
    for id, digest in ids.items():
        text = text.replace(id, job_placeholder(digest))
    return without_folder(text, root)


def _with_dependencies(host: Host, record: JobRecord, notes: _Notes) -> Iterator[JobRecord]:
    """Yield a job, and all those that calling it runs."""
    pending, seen = [record], {record.id, *notes.used}
    while pending:
        yield (current := pending.pop())
        ids = [dependency.id for dependency in current.details.dependencies]
        for id in (*ids, *current.details.children):
            if id in seen:
                continue
            # A `read` job that left no record has no id, and what it read is not known.
            inner = host.jobs.read(id) if id else None
            if inner:
                seen.add(inner.id)
                pending.append(inner)
            else:
                notes.is_blind = True


class _Notes:
    """What some records say that their jobs used and wrote."""

    def __init__(self, host: Host) -> None:
        self.reads: dict[str, str] = {}
        self.writes: dict[str, str | None] = {}
        self.versions: dict[str, str] = {}
        self.unpinned: set[str] = set()
        self.used: dict[str, JobRecord] = {}
        self.is_blind = False
        self._host = host

    def add(self, details: JobDetails) -> None:
        code = details.code
        # What the project read while it loaded is kept with the code, and the code itself by function.
        loaded = {fact: state for fact, state in code.items() if fact.startswith(("file ", "package "))}
        inputs = {f"file {path}": digest for path, digest in details.files.items()}
        for fact, state in {**loaded, **details.written_in, **(details.seen or {})}.items():
            if fact not in inputs:
                self._add_fact(fact, state)
        # What was given by name counts wherever it lies.
        for path, digest in details.files.items():
            self._add_path_fact("file", path, digest)
        self.writes |= details.wrote
        self.unpinned.update(details.unseen, [NETWORK] if details.network else [])
        if "python" in code:
            self.versions["python"] = code["python"].split()[0]
        is_unobserved_command = _is_command(details) and details.seen is None
        has_gap = any(phrase.startswith("what could not be traced") for phrase in details.unseen)
        self.is_blind |= details.effect == "read" or is_unobserved_command or has_gap

    def drop_incidental_files(self) -> None:
        """Forget the writes that made no result, and the reads that fed none."""
        # Python tries several names for each module that it imports. The one that ends in .py stands for them all.
        modules = {fact[:-3] for fact, state in self.reads.items() if state == MISSING and fact.endswith(".py")}
        for fact, state in list(self.reads.items()):
            is_another_name = fact in modules or fact.endswith((".so", ".pyc"))
            if state == MISSING and is_another_name:
                del self.reads[fact]
        for path, digest in list(self.writes.items()):
            is_only_touched = self.reads.get(f"file {path}") == digest
            is_secret = is_env_file(os.path.basename(path))
            if is_only_touched or is_secret or path.startswith("/") or conventions.is_backup(path):
                del self.writes[path]
            elif conventions.is_log(path):
                # Otherwise each run would rest on all those that ever added to the log.
                self.reads.pop(f"file {path}", None)

    def narrow_listings(self) -> None:
        """Take a folder's listing for the pattern that it probably served, such as `*.csv`, as is done for commands.

        Otherwise any new file there would make the result stale. A record has only the listing's digest, so this
        can be done only while the folder is still as the job saw it.
        """
        facts = self._host.facts
        folders = [path_in(fact) for fact in self.reads if fact.startswith("listing ")]
        files = [path_in(fact) for fact, state in self.reads.items() if fact.startswith("file ") and state != MISSING]
        for folder in folders:
            prefix = "" if folder == "." else f"{folder}/"
            below = [path.removeprefix(prefix) for path in (*files, *folders) if path.startswith(prefix)]
            names = [name for name in below if name != "." and not name.startswith(("/", "../"))]
            endings = {os.path.splitext(name)[1] for name in names}
            # A search that went into subfolders may find more in any new one.
            if not names or "" in endings or any("/" in name for name in names):
                continue
            if facts.state(f"listing {folder}") == self.reads[f"listing {folder}"]:
                del self.reads[f"listing {folder}"]
                for fact in (f"matches {prefix}*{ending}" for ending in endings):
                    self.reads[fact] = facts.state(fact)

    def add_jobs_named_in(self, inputs: Mapping[str, Any]) -> None:
        """A task may take a job by its id, or by the start of it, and read its result unobserved."""
        for value in inputs.values():
            if isinstance(value, str) and len(value) < 400 and (id := self._host.jobs.id_meant_by(value)):
                self._add_job(id)

    def _add_job(self, id: str) -> bool:
        if record := self._host.jobs.follow(id):
            self.used[record.id] = record
        return record is not None

    def _add_fact(self, fact: str, state: str) -> None:
        kind, _, subject = fact.partition(" ")
        if kind == "package":
            if not os.path.basename(subject).startswith("scouthost"):
                self.versions[os.path.basename(subject)] = state.split()[0]
        elif kind == "variable" and state != "unset" and subject not in ("PATH", "LANG", "*"):
            self.unpinned.add(f"the variable {subject}")
        elif kind in ("tree", "hidden"):
            self.is_blind = True
        elif kind == "metadata" and state == MISSING and not subject.startswith(("/", "../")):
            if not conventions.is_part_of_environment(subject):
                self.reads[f"file {subject}"] = MISSING
        elif kind in _PORTABLE_FACTS and not conventions.is_part_of_environment(path_in(fact)):
            self._add_path_fact(kind, subject, state)

    def _add_path_fact(self, kind: str, subject: str, state: str) -> None:
        if kind == "file" and (id := self._host.jobs.id_of(subject)) and self._add_job(id):
            return
        if subject.startswith(("/", "../")) and state == MISSING:
            return
        # A huge file is known to a job by its stamp, which would be another in any clone.
        if state.startswith("stamp ") and self._host.facts.state(f"{kind} {subject}") == state:
            state = self._host.digests.of(subject)
        if is_env_file(os.path.basename(subject)):
            # The plain digest of a short password would give it away.
            self.reads[f"private {subject}"] = private_state(self._host, state)
            self.unpinned.update([subject] if state != MISSING else [])
        elif state == self._host.facts.NEVER:
            self.unpinned.add(f"{subject}, which changed while it ran")
            self.is_blind = True
        else:
            self.reads[f"{kind} {subject}"] = state
