"""Entity types: strings with annotations, properties and identifier translation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scouthost_entities.catalog import entity_type
    from scouthost_entities.entity import Entity, EntityList, EntityWorkflow

_LAZY = {"Entity": "entity", "EntityList": "entity", "EntityWorkflow": "entity", "entity_type": "catalog"}

__all__ = ["Entity", "EntityList", "EntityWorkflow", "entity_type"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'scouthost_entities' has no attribute {name!r}")
        return getattr(import_module(f"scouthost_entities.{_LAZY[name]}"), name)
