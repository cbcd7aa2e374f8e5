"""A tool's annotations, by which a client decides what to ask its user. Of an unknown task, the worst is assumed."""

from collections.abc import Iterable
from typing import NamedTuple

from scouthost import Host, TaskInfo

# These plugins' tasks reach nothing beyond the project and the folders that were granted, but for those named next.
_CLOSED_PLUGINS = {
    *("authoring", "convert", "cortex", "delegate", "docs", "entities", "files", "frames", "jobs", "patch", "paths"),
    *("scouthost", "sql", "tsv"),
}
_OPEN = {
    *("download", "html2md", "playwright"),  # they fetch
    *("continue", "cortex_continue", "help_overview", "delegate_start", "delegate_send"),  # a model is asked
    # The project's own code runs without a sandbox.
    *("entity_property", "path_smoke", "refresh", "reproduce", "run_probe", "run_task", "run_test"),
}
_CLOSED = {"agent_list", "bash_status", "bash_stop", "excerpts", "sandbox_paths"}
_RUN_COMMANDS = {"delegate_bash", "delegate_consume", "delegate_probe", "delegate_watch_wait"}
# These choose their dependencies as they run, so that their declarations cannot show that all of them only read.
_READING_PLUGINS = {"convert", "rag"}
_ONLY_ADD = {"delegate_send_result", "delegate_stage", "delegate_watch"}
_IDEMPOTENT = {
    *("copy", "delete", "write", "path_delete", "path_write", "document_task", "kb_remove", "cortex_remove"),
    *("delegate_bash_kill", "delegate_cancel", "delegate_unregister"),
}


class Hints(NamedTuple):
    """The protocol's four hints."""

    read_only: bool
    destructive: bool
    idempotent: bool
    open_world: bool

    @classmethod
    def worst_of(cls, several: Iterable["Hints"]) -> "Hints":
        """Return what is true of a tool that may do what any of these does."""
        hints = list(several)
        return cls(
            read_only=all(one.read_only for one in hints),
            destructive=any(one.destructive for one in hints),
            idempotent=all(one.idempotent for one in hints),
            open_world=any(one.open_world for one in hints),
        )

    def as_annotations(self) -> dict[str, bool]:
        return {
            "readOnlyHint": self.read_only,
            "destructiveHint": self.destructive,
            "idempotentHint": self.idempotent,
            "openWorldHint": self.open_world,
        }


READS_ONLY = Hints(read_only=True, destructive=False, idempotent=True, open_world=False)


def hints_of(host: Host, task: TaskInfo) -> Hints:
    open_world = _is_open(host, task)
    if task.read_only or (task.plugin in _READING_PLUGINS and task.declaration.effect == "pure"):
        return READS_ONLY._replace(open_world=open_world)
    is_known = task.plugin in _CLOSED_PLUGINS
    return Hints(
        read_only=False,
        destructive=not (is_known and task.name in _ONLY_ADD),
        idempotent=is_known and task.name in _IDEMPOTENT,
        open_world=open_world,
    )


def _is_open(host: Host, task: TaskInfo) -> bool:
    if task.plugin is None or task.name in _OPEN:
        return True
    if task.name in _CLOSED:
        return False
    if task.plugin == "exec" or task.name in _RUN_COMMANDS:
        return host.access.network or not _has_sandbox(host)
    return task.plugin not in _CLOSED_PLUGINS


def _has_sandbox(host: Host) -> bool:
    settings = host.settings("exec")
    return bool(settings) and settings["sandbox"] != "off" and settings["bwrap_path"].lower() not in ("false", "none")
