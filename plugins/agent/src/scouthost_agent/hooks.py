"""The hook that this plugin offers to others."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from scouthost import hookspec

if TYPE_CHECKING:
    from scouthost_agent.providers.api import Provider


@hookspec
def scouthost_model_providers() -> Iterable[Provider]:
    """Return ways to call models. Called once, when a model is first chosen or checked."""
