"""The hook through which other plugins tell this one about entities."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from scouthost import hookspec

if TYPE_CHECKING:
    from scouthost import Host


@hookspec
def scouthost_entity_formats(host: Host) -> Iterable[str]:
    """Return the names of known entity formats, without loading project code. Called by each run of `tsv_info`."""
