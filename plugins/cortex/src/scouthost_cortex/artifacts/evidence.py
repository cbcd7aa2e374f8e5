"""The jobs and files that a claim rests on, and whether they are still as they were.

An item is `{"file", "digest"}`, or `{"job", "digest", "files"}` with the digests of all the files that went into the
job. Both are relative to the project that holds the store, or to the item's `project` if it has one.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from scouthost import Caller, Host, JobRecord, ParameterError
from scouthost_cortex.store.places import owner_of
from scouthost_cortex.store.shelf import Shelf
from scouthost_cortex.store.sidecar import Record

MAX_ITEMS = 1000


def gather(host: Host, references: Sequence[str]) -> list[Record]:
    """Items for the jobs and files of the host's project that a caller names."""
    if len(references) > MAX_ITEMS:
        raise ParameterError(f"evidence has over {MAX_ITEMS} items. Cite their folder, or the job that read them.")
    return [_item(host, reference) for reference in dict.fromkeys(references)]


def rehomed(item: Record, project: Path, shelf: Shelf) -> Record:
    """An item of a project, as a shelf stores it."""
    owner = _owner(shelf)
    plain = {key: value for key, value in item.items() if key != "project"}
    if project == owner:
        return plain
    return plain | {"project": str(project.relative_to(owner) if project.is_relative_to(owner) else project)}


def project_of(item: Record, shelf: Shelf) -> Path:
    return _owner(shelf) / str(item.get("project", ""))


def items_in(version: Record) -> list[Record]:
    items = version.get("evidence")
    return [each for each in items if isinstance(each, dict) and name_of(each)] if isinstance(items, list) else []


def name_of(item: Record) -> str:
    return str(item.get("job") or item.get("file") or "")


def standing(versions: Iterable[Record]) -> list[Record]:
    """What the last of these versions rests on. An append or an edit adds to the evidence; the rest replace it."""
    found: dict[tuple[str, str], Record] = {}
    for version in (each for each in versions if "evidence" in each):
        if not version["evidence"] or version.get("mode") not in ("append", "edit"):
            found.clear()
        found |= {(str(item.get("project")), name_of(item)): item for item in items_in(version)}
    return list(found.values())


def flags(host: Host, shelf: Shelf, items: Iterable[Record]) -> Iterator[str]:
    """A line for each item that is not as it was, or that cannot be checked from here."""
    hosts = {host.root: host}
    for item in items:
        project = project_of(item, shelf)
        subject = f"{'job' if item.get('job') else 'file'} {name_of(item)}"
        subject += "" if project == host.root else f" of {project}"
        try:
            if project not in hosts:
                _check_reach(host, shelf, project)
                hosts[project] = Host(project, caller=Caller(observer=host.caller.observer))
            if change := _change(host, hosts[project], shelf, item):
                yield f"[stale] evidence changed: {subject} {change}"
        except ParameterError as error:
            yield f"[unchecked] evidence: {subject}: {error}"


def _item(host: Host, reference: str) -> Record:
    path = host.access.resolve(reference, follow=False)
    job = host.jobs.id_of(path)
    if os.path.lexists(path) and not (job and path in (host.jobs.location(job), f"{host.jobs.location(job)}.info")):
        host.access.check_read(path)
        if (digest := host.digests.of(path)) in ("missing", "unreadable", "special"):
            raise ParameterError(f"The evidence {reference} is not a file that can be read. Check the path.")
        return {"file": host.access.relative(path), "digest": digest}
    try:
        record = host.jobs.get(job or reference.removeprefix("job="))
    except ParameterError as error:
        raise ParameterError(f"The evidence {reference} is neither a file in the project nor a job. {error}") from None
    if record.digest is None or record.status not in ("done", "error"):
        raise ParameterError(f"The job {record.id} has no result to rest on: it is {record.status}. Run it first.")
    return {"job": record.id, "digest": record.digest, "files": _files_behind(host, record)}


def _files_behind(host: Host, record: JobRecord) -> dict[str, str]:
    """The input files of a job and of all the jobs that it used, with the digests that they had then."""
    files: dict[str, str] = {}
    pending, seen = [record], {record.id}
    while pending:
        record = pending.pop()
        for path, digest in record.reads.items():
            files.setdefault(path, digest)
        unseen = [id for id in record.links if id not in seen]
        seen.update(unseen)
        pending += filter(None, map(host.jobs.read, unseen))
    return files


def _change(host: Host, theirs: Host, shelf: Shelf, item: Record) -> str | None:
    def file_change(name: str, digest: object) -> str | None:
        _check_reach(host, shelf, path := theirs.root / name)
        now = host.digests.of(path)  # through our host, which keeps its cache out of their project
        if now == digest:
            return None
        return "is gone" if now == "missing" else "has changed"

    if not item.get("job"):
        return file_change(name_of(item), item.get("digest"))
    files = item.get("files")
    for name, digest in files.items() if isinstance(files, dict) else ():
        if change := file_change(name, digest):
            return f"read {name}, which {change}"
    try:
        record = theirs.jobs.get(name_of(item))
    except ParameterError:
        return "is no longer recorded"
    if record.status == "missing":
        return "has a result that is gone or altered"
    return None if record.digest == item.get("digest") else "now has another result"


def _check_reach(host: Host, shelf: Shelf, path: Path) -> None:
    """Over MCP, a sidecar may not have us look at more than tools may, and the project of its own store."""
    if host.caller.client is not None and not Path(host.access.resolve(path)).is_relative_to(_owner(shelf)):
        host.access.check_read(path)


def _owner(shelf: Shelf) -> Path:
    return owner_of(shelf.map.directory).resolve()
