"""The plugin's hooks, and the tasks on entity types. Implementations load on first use."""

from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from scouthost import (
    Citation,
    CommandGroup,
    Context,
    DraftFolder,
    Operation,
    PathKind,
    ProtectedPath,
    Workflow,
    hookimpl,
    task,
)
from scouthost_entities import hooks
from scouthost_entities.kb import tasks as kb
from scouthost_entities.kb.places import STORE
from scouthost_entities.kinds.declarations import KINDS, OPERATIONS
from scouthost_entities.places import DRAFT_FOLDERS

if TYPE_CHECKING:
    from scouthost import Host

_INSTRUCTIONS = (
    "Call list_entities before you write an entity type or a property, and write the type before its properties. "
    "entity_property tries a draft at once, with no reload. After promoting, add the result's `wiring` to workflow.py."
)


@task(effect="read", in_project=True)
def list_entities(context: Context) -> list[dict[str, Any]]:
    """List the entity types of the project and of plugins, with annotations, formats, properties and their sources."""
    from scouthost_entities.listing import describe_types

    return describe_types(context)


@task(effect="read", in_project=True)
def entity_property(
    context: Context,
    entity_type: str,
    property: str,
    entity: str | None = None,
    entities: list[str] | None = None,
    arguments: dict[str, Any] | None = None,
    annotations: dict[str, Any] | None = None,
) -> Any:
    """Call a property of an entity type on one identifier, or on a list of them.

    Args:
        entity_type: A type that list_entities shows, or the format of the identifiers.
        property: Its property. `to`, with the argument `format`, translates identifiers.
        entity: One identifier.
        entities: A list of identifiers, in place of `entity`.
        arguments: The property's arguments, by name.
        annotations: Values for the type's annotations, by name.
    """
    from scouthost_entities.calling import call_property

    return call_property(context, entity_type, property, entity, entities, annotations or {}, arguments or {})


@hookimpl
def scouthost_tasks() -> list[Workflow]:
    return [
        Workflow("ScoutCoder", [list_entities, entity_property], instructions=_INSTRUCTIONS),
        Workflow("ComputerUse", kb.TASKS, instructions=kb.INSTRUCTIONS),
    ]


@hookimpl
def scouthost_path_kinds() -> list[PathKind]:
    return list(KINDS)


@hookimpl
def scouthost_operations() -> list[Operation]:
    return list(OPERATIONS)


@hookimpl
def scouthost_draft_folders() -> list[DraftFolder]:
    return list(DRAFT_FOLDERS)


@hookimpl
def scouthost_commands() -> list[CommandGroup]:
    return [CommandGroup("kb", "ComputerUse", "Register, query and traverse association databases.")]


@hookimpl
def scouthost_protected_paths() -> list[ProtectedPath]:
    return [ProtectedPath(Path(STORE), "only kb_register and kb_remove change a knowledge base")]


@hookimpl
def scouthost_citations(host: "Host") -> list[Citation]:
    from scouthost_entities.kb.citations import citations

    return citations(host)


@hookimpl
def scouthost_hookspecs() -> list[ModuleType]:
    return [hooks]


@hookimpl(optionalhook=True)
def scouthost_entity_formats(host: "Host") -> list[str]:
    from scouthost_entities.catalog import known_formats

    return known_formats(host)
