"""The hooks. The tasks' implementations load on first use."""

from pathlib import Path
from typing import TYPE_CHECKING

from scouthost import Citation, CommandGroup, ProtectedPath, Setting, Workflow, hookimpl
from scouthost_delegate.places import STORE, key_folder
from scouthost_delegate.tasks import TASKS

if TYPE_CHECKING:
    from scouthost import Host
    from scouthost_exec import SessionExtension

_MAX_DEPTH, _MAX_CHILDREN = 2, 8
_INSTRUCTIONS = (
    "A child knows only your prompt and its contract, and has no tool that you lack. What it reports is a claim: read "
    "the findings, stage the delivery and try it from the consumer's folder before you rely on it. For long work, "
    "register a watch and then wait or park; do not poll."
)


@hookimpl
def scouthost_tasks() -> list[Workflow]:
    description = "Child agents, their reports and deliveries, background commands, and watches on long jobs."
    return [Workflow("Delegate", TASKS, description=description, instructions=_INSTRUCTIONS)]


@hookimpl
def scouthost_commands() -> list[CommandGroup]:
    return [CommandGroup("delegate", "Delegate", "Start child agents and background commands, and wait for them.")]


@hookimpl
def scouthost_settings() -> list[Setting]:
    return [
        Setting("max_depth", int, _MAX_DEPTH, "How deep children nest.", needs_trust=lambda n: n > _MAX_DEPTH),
        Setting(
            "max_children",
            int,
            _MAX_CHILDREN,
            "Children that may have a process at once in a project.",
            needs_trust=lambda n: n > _MAX_CHILDREN,
        ),
    ]


@hookimpl
def scouthost_protected_paths() -> list[ProtectedPath]:
    return [
        ProtectedPath(Path(STORE), "it holds the records of delegation; use the delegate_* tasks"),
        ProtectedPath(key_folder(), "it holds the key that signs the records of delegation"),
    ]


@hookimpl
def scouthost_citations(host: "Host") -> list[Citation]:
    from scouthost_delegate.citations import citations

    return list(citations(host))


@hookimpl
def scouthost_session_extensions(host: "Host") -> "list[SessionExtension]":
    from scouthost_delegate.session.outside import Bridge

    return [Bridge(host).extension()]
