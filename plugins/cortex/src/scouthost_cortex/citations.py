"""What the stores rest on: for `job prov` to follow, and for pins that keep those jobs from being deleted."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from scouthost import Citation, Context, Host, ParameterError, ScouthostError
from scouthost_agent import Message
from scouthost_cortex.artifacts import evidence
from scouthost_cortex.artifacts.artifact import versions_in
from scouthost_cortex.chats.chat import Chat
from scouthost_cortex.store.places import TYPES
from scouthost_cortex.store.shelf import Resource
from scouthost_cortex.store.sidecar import Record, parse_info
from scouthost_cortex.store.workspace import Workspace

_RECEIPT = re.compile(r'(?:^|\s)job="?([^\s"]+)')


def citations(host: Host) -> Iterator[Citation]:
    """Yield one for each name. Maps that are not searched count too: what lies there still needs its jobs."""
    workspace = Workspace(host, host.caller.observer.warning)
    for type in TYPES:
        copies: dict[str, list[Citation]] = {}
        for shelf in workspace.shelves(type, unsearched=True):
            for name in sorted(shelf.names(host.access)):
                citation = _stored(host, Resource(shelf, name))
                copies.setdefault(citation.source, []).append(citation)
        for source, cited in copies.items():
            jobs = _distinct(job for citation in cited for job in citation.jobs)
            files = _distinct(file for citation in cited for file in citation.files)
            if jobs or files:
                yield Citation(source, jobs, files)


def pin_version(context: Context, resource: Resource, version: Record) -> None:
    """Pin the job that makes a version of an artifact, and the jobs among its evidence."""
    _pin(context, _of_versions(context.host, resource, [version]))


def pin_messages(context: Context, resource: Resource, messages: Iterable[Message]) -> None:
    """Pin the jobs of the turn that a chat is about to gain."""
    _pin(context, Citation(f"cortex:{resource}", _distinct(_jobs_in(messages))))


def pin_all(context: Context, resource: Resource) -> None:
    """Pin all that a resource cites before it goes out of sight. One that came through git has no pins yet."""
    try:
        citation = _stored(context.host, resource)
    except ParameterError:
        return  # what is damaged or too large must still be removable
    _pin(context, citation)


def _pin(context: Context, citation: Citation) -> None:
    # A sidecar can name any path, but may not have us leave pins in a project that tools cannot even read.
    files = tuple(filter(context.host.access.may_read, citation.files))
    try:
        context.host.jobs.pins.add(Citation(citation.source, citation.jobs, files))
    except (OSError, ScouthostError) as error:
        context.warn(
            f"A job that {citation.source} cites could not be pinned, so `job gc` in its project may delete it. "
            f"Mend the cause and cite it again, or cite a copy of its result. The cause: {error}"
        )


def _stored(host: Host, resource: Resource) -> Citation:
    if resource.shelf.type == "artifacts":
        # Earlier versions can be restored, so theirs count as well.
        info = parse_info(resource, resource.read(host.access, resource.info))
        return _of_versions(host, resource, versions_in(resource, info))
    jobs = list(_jobs_in(Chat.load(resource, host.access).messages))
    if resource.shelf.type == "briefs":
        jobs.append(parse_info(resource, resource.read(host.access, resource.info)).get("job"))
    return Citation(f"cortex:{resource}", _distinct(jobs))


def _of_versions(host: Host, resource: Resource, versions: Iterable[Record]) -> Citation:
    jobs: list[object] = []
    files: list[str] = []
    for version in versions:
        jobs.append(version.get("job"))
        for item in evidence.items_in(version):
            if item.get("job"):
                jobs.append(item["job"])
            else:
                path = host.access.relative(evidence.project_of(item, resource.shelf) / evidence.name_of(item))
                files.append(path)
                jobs.append(host.jobs.id_of(path))
    return Citation(f"cortex:{resource}", _distinct(jobs), _distinct(files))


def _jobs_in(messages: Iterable[Message]) -> Iterator[object]:
    for role, content in messages:
        if role == "meta":
            yield from _RECEIPT.findall(content)
        elif role == "function_call_output":
            with suppress(ValueError, AttributeError):
                yield json.loads(content).get("step")


def _distinct(values: Iterable[object]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(value for value in values if value and isinstance(value, str)))
