"""What an artifact's versions cite."""

from collections.abc import Iterable

from scouthost import Citation, Context, Host
from scouthost_cortex.artifacts import evidence
from scouthost_cortex.store.pinning import distinct, pin
from scouthost_cortex.store.shelf import Resource
from scouthost_cortex.store.sidecar import Record


def pin_version(context: Context, resource: Resource, version: Record) -> None:
    """Pin the job that makes a version of an artifact, and the jobs among its evidence."""
    pin(context, citation_of_versions(context.host, resource, [version]))


def citation_of_versions(host: Host, resource: Resource, versions: Iterable[Record]) -> Citation:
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
    return Citation(f"cortex:{resource}", distinct(jobs), distinct(files))
