"""Work orders and their outcomes: all that passes between a scheduler and whoever computes a job.

An order is plain JSON. It names its task and code, and never carries a function.
"""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scouthost import errors
from scouthost.jobs.digests import digest_file, digest_json
from scouthost.jobs.node import Edge, Node
from scouthost.jobs.record import FORMAT, JobRecord, facts_of, settled_stamp
from scouthost.jobs.store import JobStore, partial_path
from scouthost.tasks.annotations import bare
from scouthost.tasks.path_values import holds_path
from scouthost.tasks.results import FILE, Encoding

if TYPE_CHECKING:
    from concurrent.futures import Future

    from scouthost.host import Host

Order = dict[str, Any]
Submit = Callable[[Order], "Future[dict[str, Any]]"]
"""What an executor provides: it takes a work order, and promises what `perform` returns for it."""

_TO_TELL = ("warnings", "unhashed")
_ERRORS: Mapping[str, type[errors.ScouthostError]] = {
    cls.__name__: cls for cls in (errors.ParameterError, errors.AccessDenied, errors.DefinitionError)
}


class Outcome:
    """How a job ended.

    Attributes:
        info: Its record, whether or not that is on disk.
        is_recorded: False for a `read` job whose path nobody has asked for; it then holds its result itself.
        error: What it raised. A result that is only marked as failed has none.
    """

    def __init__(self, store: JobStore, info: dict[str, Any], *, is_recorded: bool, replayed: bool = False) -> None:
        self.id: str = info["id"]
        self.info = info
        self.is_recorded = is_recorded
        self.replayed = replayed
        self.error: errors.ScouthostError | None = None
        self._store = store
        self._held: list[Any] = []

    @property
    def failed(self) -> bool:
        return bool(self.info["status"] != "done")

    @property
    def digest(self) -> str | None:
        if self.failed:
            return None
        if not self.is_recorded and self.as_text() is not None:
            return hashlib.sha256(self._held[0]).hexdigest()
        return self.record().digest

    def hold(self, value: Any) -> None:
        """Take the task's return value, in the form in which it would be stored."""
        format = self._store.format_named(self.info["type"])
        self._held = [format.encode(value) if isinstance(format, Encoding) else value]

    def value(self) -> Any:
        format = self._store.format_named(self.info["type"])
        if self._held and isinstance(format, Encoding):
            return format.decode(self._held[0])
        return self._held[0] if self._held and not self.is_recorded else self._store.load(self.record())

    def as_text(self) -> str | None:
        """The stored form of an unrecorded result, if it can travel inside JSON."""
        format = self._store.format_named(self.info["type"])
        can_travel = not self.is_recorded and self._held and isinstance(format, Encoding) and format.textual
        return str(self._held[0], errors="surrogatepass") if can_travel else None

    @errors.explaining_storage_faults()
    def record(self) -> JobRecord:
        """Its record, which is written now if it was not before."""
        location = self._store.location(self.id)
        if not self.is_recorded:
            self._store.prepare(self.id)
            if self._held:
                self.info["result"] = self._save(location)
            if outputs := _outputs(f"{location}.files"):
                self.info["outputs"] = outputs
            self._store.write_info(self.id, self.info)
            self.is_recorded = True
        return JobRecord(self.id, location, self.info)

    def to_json(self) -> dict[str, Any]:
        text = self.as_text()
        if text is None and self._held:
            self.record()
        return {"info": self.info, "recorded": self.is_recorded, "replayed": self.replayed, "text": text}

    @classmethod
    def from_json(cls, store: JobStore, data: Mapping[str, Any]) -> Outcome:
        outcome = cls(store, data["info"], is_recorded=data["recorded"], replayed=data["replayed"])
        if data["text"] is not None:
            outcome._held = [data["text"].encode(errors="surrogatepass")]
        if (error := outcome.info.get("error")) and error["type"]:
            outcome.error = _ERRORS.get(error["type"], errors.TaskError)(error["message"])
            outcome.error.add_note(error.get("traceback", ""))
        return outcome

    def fail(self, error: errors.ScouthostError, traceback: str = "") -> Outcome:
        kind = next((cls.__name__ for cls in type(error).__mro__ if cls in _ERRORS.values()), "TaskError")
        self.info |= {"status": "error", "error": {"type": kind, "message": str(error), "traceback": traceback}}
        self.error, self._held = error, []
        return self

    def drop_result(self) -> None:
        self._held = []

    def _save(self, location: str) -> dict[str, Any]:
        format, value, partial = self._store.format_named(self.info["type"]), self._held[0], partial_path(location)
        if isinstance(format, Encoding):
            with open(partial, "wb") as file:
                file.write(value)
        elif format is FILE and str(value).startswith(f"{location}.files/") and not os.path.islink(value):
            os.replace(value, partial)
        else:
            format.save(value, Path(partial))
        digest = hashlib.sha256(value).hexdigest() if isinstance(format, Encoding) else digest_file(partial)
        os.replace(partial, location)
        return facts_of(location, digest)


def _outputs(folder: str) -> dict[str, Any]:
    if not os.path.isdir(folder):
        return {}
    paths = [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]
    return {os.path.relpath(path, folder): facts_of(path, None) for path in paths}


def lineage_of(node: Node, of_dependencies: list[str | None]) -> str:
    """A digest of a job's inputs and of those of all below it, without files or code: what reruns have in common."""
    return hashlib.sha256(ascii((node.name, node.inputs, of_dependencies)).encode()).hexdigest()[:16]


def make_order(host: Host, node: Node, outcomes: Mapping[Node, Outcome]) -> Order:
    """The order for a job whose dependencies have all ended. It is also the start of the job's record."""
    task = node.task
    dependencies = [_dependency(node, edge, outcomes[edge.node]) for edge in node.edges]
    files, ending = node.files, None
    if node.effect != "pure":
        ending = os.urandom(6).hex()
    elif node.is_volatile:
        files = {path: host.digests.of(path) for path in node.reads}
        ending = digest_json([files, [each["digest"] for each in dependencies]])
    order = {
        "format": FORMAT,
        "id": node.id(ending),
        "workflow": task.workflow,
        "task": task.name,
        "address": task.address,
        "effect": node.effect,
        "type": task.format.name,
        "inputs": node.inputs,
        "files": files,
        "code": dict(node.code.parts) if node.code else {},
        "dependencies": dependencies,
        "lineage": lineage_of(node, [outcomes[edge.node].info.get("lineage") for edge in node.edges]),
        "sources": [id for path in node.reads if (id := host.jobs.id_of(path))],
        "resources": dict(task.declaration.resources),
        "client": host.caller.client,
        "issued": time.time(),
    }
    if not all(outcomes[edge.node].info.get("replayable", True) for edge in node.edges):
        order["replayable"] = False
    return order


def _dependency(node: Node, edge: Edge, outcome: Outcome) -> dict[str, Any]:
    if edge.form == "input":
        wants_file = holds_path(node.task.own_inputs[edge.parameter].type)
    else:
        wants_file = wanted_form(node.task.signature.dependencies[edge.parameter].annotation, edge.form) != "value"
    if wants_file and not outcome.failed:
        outcome.record()
    entry = {"parameter": edge.parameter, "form": edge.form, "task": str(edge.node.task), "digest": outcome.digest}
    entry |= {"id": outcome.id if outcome.is_recorded else None, "type": outcome.info["type"]}
    # While the stamp holds, a replay need not read this record, which has nothing else to tell of.
    is_plain = entry["id"] and not (outcome.failed or edge.node.edges or any(map(outcome.info.get, _TO_TELL)))
    if is_plain and (stamp := settled_stamp(outcome.info["result"])):
        return entry | {"stamp": stamp}
    return entry if outcome.is_recorded else entry | {"inputs": edge.node.inputs, "text": outcome.as_text()}


def item_annotation(annotation: Any, form: str) -> Any:
    """What a dependency's parameter asks of each result."""
    return next(iter(getattr(annotation, "__args__", ())), Any) if form == "each" else annotation


def wanted_form(annotation: Any, form: str) -> str:
    wanted = bare(item_annotation(annotation, form))
    return "path" if wanted is Path else "record" if wanted is JobRecord else "value"
