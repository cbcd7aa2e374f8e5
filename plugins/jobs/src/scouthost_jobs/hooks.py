"""The hook through which other plugins tell this one about claims."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from scouthost import hookspec

if TYPE_CHECKING:
    from scouthost import Host
    from scouthost_jobs.results.claims import Claim


@hookspec
def scouthost_claims(host: Host, file: Path | None) -> Iterable[Claim]:
    """Return the claims in this plugin's stores; with `file`, only the one whose text that is. Run no project code."""
