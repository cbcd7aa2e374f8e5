"""From a work order to the keyword arguments of its task's function."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from scouthost.base.errors import TaskError
from scouthost.jobs.details import UsedJob
from scouthost.jobs.orders import Order
from scouthost.jobs.record import JobRecord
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
    arguments = {}
    for name, value in order.job.inputs.items():
        arguments[name] = signature.inputs[name].type.build(value, host.root)

    # A `Dep.each` that listed nothing has no entry among the dependencies, but still fills its parameter.
    for name, dependency in signature.dependencies.items():
        if isinstance(dependency.declared, DepList):
            arguments[name] = []

    for used, text in zip(order.job.dependencies, order.texts, strict=True):
        name = used.parameter
        if used.form == "input":
            arguments[name] = _as_input(host, used, text, signature.inputs[name].type)
        elif used.form == "each":
            arguments[name].append(_as_dependency(host, used, text, signature.dependencies[name]))
        else:
            arguments[name] = _as_dependency(host, used, text, signature.dependencies[name])
    return arguments


def _as_input(host: Host, used: UsedJob, text: str | None, kind: ValueType) -> Any:
    """Return the result of a job that the caller gave as an input. Only now can its value be checked."""
    if holds_path(kind):
        return kind.build(_record_of(host, used).path, host.root)

    is_file = not isinstance(BUILT_IN.get(used.type), Encoding)
    if is_file and kind.label == "string":
        given = _record_of(host, used).path.read_bytes().decode()
    else:
        given = _value_of(host, used, text)
    checked = kind.check(given, f"{used.parameter}, from {used.task},", Scope(host.access))
    return kind.build(checked, host.root)


def _as_dependency(host: Host, used: UsedJob, text: str | None, wanted: Dependency) -> Any:
    if used.digest is None:  # it was allowed to fail, and did
        return None
    if wanted.takes == "record":
        return _record_of(host, used)
    if wanted.takes == "path":
        return _record_of(host, used).path

    # The parameter's type decides how the file is read, so that a pandas task can depend on a polars one.
    if used.id and (result_type := host.catalog.find_result_type(bare(wanted.annotation))):
        return result_type.load(_record_of(host, used).path)
    value = _value_of(host, used, text)
    return restore(value, wanted.annotation, host.root) if used.type == "json" else value


def _value_of(host: Host, used: UsedJob, text: str | None) -> Any:
    if text is not None and isinstance(format := BUILT_IN[used.type], Encoding):
        return format.decode(text.encode(errors="surrogatepass"))
    return host.jobs.load(_record_of(host, used))


def _record_of(host: Host, used: UsedJob) -> JobRecord:
    record = host.jobs.read(used.id) if used.id else None
    if record is None or record.digest != used.digest:
        raise TaskError(f"its dependency {used.id} was cleaned or recomputed meanwhile. Run it again.")
    return record
