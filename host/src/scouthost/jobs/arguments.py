"""From a work order to the keyword arguments of its task's function."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from scouthost.base.errors import TaskError
from scouthost.jobs.orders import Order
from scouthost.jobs.record import JobRecord, UsedJob
from scouthost.tasks.annotations import bare
from scouthost.tasks.info import TaskInfo
from scouthost.tasks.path_values import holds_path
from scouthost.tasks.results import BUILT_IN, Encoding, restore
from scouthost.tasks.signature import Dependency
from scouthost.tasks.values import Scope, ValueType
from scouthost_hookspecs.tasks import DepList

if TYPE_CHECKING:
    from scouthost.host import Host


def build_arguments(host: Host, task: TaskInfo, order: Order) -> dict[str, Any]:
    """Return the task's inputs as the values that its function takes, with its dependencies' results."""
    signature = task.signature
    arguments = {name: signature.inputs[name].type.build(value, host.root) for name, value in order["inputs"].items()}
    for name, dependency in signature.dependencies.items():
        if isinstance(dependency.declared, DepList):
            arguments[name] = []
    for used in UsedJob.all_in(order):
        name = used.parameter
        if used.form == "input":
            arguments[name] = _as_input(host, used, signature.inputs[name].type)
        elif used.form == "each":
            arguments[name].append(_as_dependency(host, used, signature.dependencies[name]))
        else:
            arguments[name] = _as_dependency(host, used, signature.dependencies[name])
    return arguments


def _as_input(host: Host, used: UsedJob, kind: ValueType) -> Any:
    """Return the result of a job that the caller gave as an input. Only now can its value be checked."""
    if holds_path(kind):
        return kind.build(_record(host, used).path, host.root)
    is_file = not isinstance(BUILT_IN.get(used.type), Encoding)
    given = _record(host, used).path.read_bytes().decode() if is_file and kind.label == "string" else _value(host, used)
    return kind.build(kind.check(given, f"{used.parameter}, from {used.task},", Scope(host.access)), host.root)


def _as_dependency(host: Host, used: UsedJob, wanted: Dependency) -> Any:
    if used.digest is None:
        return None
    if wanted.takes != "value":
        return _record(host, used).path if wanted.takes == "path" else _record(host, used)
    # The parameter's type decides how the file is read, so that a pandas task can depend on a polars one.
    if used.id and (result_type := host.catalog.find_result_type(bare(wanted.annotation))):
        return result_type.load(_record(host, used).path)
    value = _value(host, used)
    return restore(value, wanted.annotation, host.root) if used.type == "json" else value


def _value(host: Host, used: UsedJob) -> Any:
    if used.text is not None and isinstance(format := BUILT_IN[used.type], Encoding):
        return format.decode(used.text.encode(errors="surrogatepass"))
    return host.jobs.load(_record(host, used))


def _record(host: Host, used: UsedJob) -> JobRecord:
    record = host.jobs.read(used.id) if used.id else None
    if record is None or record.digest != used.digest:
        raise TaskError(f"its dependency {used.id} was cleaned or recomputed meanwhile. Run it again.")
    return record
