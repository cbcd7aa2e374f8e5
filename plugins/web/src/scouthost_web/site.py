"""All that one server holds."""

from __future__ import annotations

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from scouthost import Host, ScouthostError
from scouthost_web.rendering import make_templates
from scouthost_web.runs import Runs
from scouthost_web.stock.claims import ClaimRow, survey_claims
from scouthost_web.stock.jobs import JobIndex, Jobs
from scouthost_web.stock.journal import Ledger
from scouthost_web.stock.survey import Survey

if TYPE_CHECKING:
    from scouthost_jobs import Checker, JobHistory
    from scouthost_web.stock.tables import Tables

# The plugins that each section shows.
_SECTIONS = {"claims": ["cortex", "jobs"], "jobs": ["jobs"], "changes": [], "conversations": ["agent"], "tasks": []}


class Site:
    """One project, as the web shows it.

    Attributes:
        host: It acts for the person, as on the command line, but runs project code only under `--allow-code`.
        sections: Those whose plugins are loaded, in the order of the menu.
        notices: What actions had to say, until the page that follows them has shown it.
    """

    def __init__(self, host: Host) -> None:
        host.access = host.access.with_code_only_from([])
        self.host = host
        self.sections = [name for name, needs in _SECTIONS.items() if all(plugin in host.plugins for plugin in needs)]
        self.templates = make_templates()
        self.jobs = Survey(JobIndex(self.host).update, Jobs(), most_awaited=5000)
        self.claims: Survey[list[ClaimRow]] = Survey(self._survey_claims, [], most_awaited=200)
        self.ledger = Ledger(self.host)
        self.runs = Runs(self.host, self.note_change)
        self.notices: dict[str, list[str]] = {}

    def checker(self) -> Checker:
        """Return a checker that sees the files as they are now. It needs the plugin `jobs`."""
        from scouthost_jobs import Checker

        return Checker(self.host, self._history)

    @cached_property
    def tables(self) -> Tables | None:
        if "tsv" not in self.host.plugins:
            return None
        from scouthost_web.stock.tables import Tables

        return Tables()

    def note_change(self) -> None:
        self.jobs.hurry()
        self.claims.hurry()

    def warm_up(self) -> None:
        """Begin to read the project, so that the first page need not."""
        self.jobs.begin()
        self.claims.begin()
        threading.Thread(target=self._read_ahead, daemon=True).start()

    @asynccontextmanager
    async def lifetime(self) -> AsyncIterator[None]:
        yield
        self.runs.stop_all()

    @cached_property
    def _history(self) -> JobHistory:
        from scouthost_jobs import JobHistory

        return JobHistory(self.host)

    def _survey_claims(self) -> list[ClaimRow]:
        return survey_claims(self.checker()) if "claims" in self.sections else []

    def _read_ahead(self) -> None:
        with suppress(ScouthostError, OSError):  # the page that needs it will say so
            self.ledger.changes()
            if "jobs" in self.sections:
                self._history.writers()
