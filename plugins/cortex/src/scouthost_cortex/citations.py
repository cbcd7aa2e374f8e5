"""What the stores rest on: for `job prov` to follow, and for pins that keep those jobs from being deleted."""

from collections.abc import Iterator

from scouthost import Citation, Context, Host, ParameterError
from scouthost_cortex.artifacts.artifact import versions_in
from scouthost_cortex.artifacts.pins import citation_of_versions
from scouthost_cortex.chats.chat import Chat
from scouthost_cortex.chats.pins import jobs_in
from scouthost_cortex.store.pinning import distinct, pin
from scouthost_cortex.store.places import TYPES
from scouthost_cortex.store.shelf import Resource
from scouthost_cortex.store.sidecar import parse_info
from scouthost_cortex.store.workspace import Workspace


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
            jobs = distinct(job for citation in cited for job in citation.jobs)
            files = distinct(file for citation in cited for file in citation.files)
            if jobs or files:
                yield Citation(source, jobs, files)


def pin_all(context: Context, resource: Resource) -> None:
    """Pin all that a resource cites before it goes out of sight. One that came through git has no pins yet."""
    try:
        citation = _stored(context.host, resource)
    except ParameterError:
        return  # what is damaged or too large must still be removable
    pin(context, citation)


def _stored(host: Host, resource: Resource) -> Citation:
    if resource.shelf.type == "artifacts":
        # Earlier versions can be restored, so theirs count as well.
        info = parse_info(resource, resource.read(host.access, resource.info))
        return citation_of_versions(host, resource, versions_in(resource, info))
    jobs = list(jobs_in(Chat.load(resource, host.access).messages))
    if resource.shelf.type == "briefs":
        jobs.append(parse_info(resource, resource.read(host.access, resource.info)).get("job"))
    return Citation(f"cortex:{resource}", distinct(jobs))
