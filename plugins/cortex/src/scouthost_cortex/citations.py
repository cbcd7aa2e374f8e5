"""What the stores rest on, for `job prov` to follow and `job gc` to keep."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from scouthost import Citation, Host
from scouthost_cortex.artifacts import evidence
from scouthost_cortex.artifacts.artifact import versions_in
from scouthost_cortex.chats.chat import Chat
from scouthost_cortex.store.places import TYPES
from scouthost_cortex.store.shelf import Resource
from scouthost_cortex.store.sidecar import parse_info
from scouthost_cortex.store.workspace import Workspace

_RECEIPT = re.compile(r'(?:^|\s)job="?([^\s"]+)')


def citations(host: Host) -> Iterator[Citation]:
    """One for each name. Maps that are not searched count too: what lies there still needs its jobs."""
    workspace = Workspace(host, host.caller.observer.warning)
    for type in TYPES:
        cited: dict[str, tuple[list[object], list[str]]] = {}
        for shelf in workspace.shelves(type, unsearched=True):
            for name in sorted(shelf.names(host.access)):
                jobs, files = cited.setdefault(name, ([], []))
                if type == "artifacts":
                    _add_artifact(host, Resource(shelf, name), jobs, files)
                else:
                    jobs += _jobs_of_chat(host, Resource(shelf, name))
        for name, (jobs, files) in cited.items():
            if any(jobs) or files:
                yield Citation(f"cortex:{type}/{name}", _distinct(jobs), _distinct(files))


def _add_artifact(host: Host, resource: Resource, jobs: list[object], files: list[str]) -> None:
    """Earlier versions can be restored, so theirs count as well."""
    for version in versions_in(resource, parse_info(resource, resource.read(host.access, resource.info))):
        jobs.append(version.get("job"))
        for item in evidence.items_in(version):
            if item.get("job"):
                jobs.append(item["job"])
            else:
                path = host.access.relative(evidence.project_of(item, resource.shelf) / evidence.name_of(item))
                files.append(path)
                jobs.append(host.jobs.id_of(path))


def _jobs_of_chat(host: Host, resource: Resource) -> Iterator[object]:
    for role, content in Chat.load(resource, host.access).messages:
        if role == "meta":
            yield from _RECEIPT.findall(content)
        elif role == "function_call_output":
            with suppress(ValueError, AttributeError):
                yield json.loads(content).get("step")
    if resource.shelf.type == "briefs":
        yield parse_info(resource, resource.read(host.access, resource.info)).get("job")


def _distinct(values: Iterable[object]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each for each in values if each and isinstance(each, str)))
