"""The hook that this plugin offers to others."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from scouthost import hookspec

if TYPE_CHECKING:
    from scouthost_entities.entity import Entity


@hookspec
def scouthost_entity_types() -> Iterable[type[Entity]]:
    """Return entity types that every project can use. Called once, when types or formats are first looked up."""
