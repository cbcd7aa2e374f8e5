"""The first page: what is claimed, what is running and what has changed."""

from collections import Counter

from starlette.responses import Response

from scouthost_web.stock.claims import STATES
from scouthost_web.views.changes import grouped
from scouthost_web.visit import Visit, route

_CLAIMS, _JOBS, _CHANGES = 25, 6, 8


def home(visit: Visit) -> Response:
    site = visit.site
    claims, jobs, changes = site.claims.get(), site.jobs.get(), site.ledger.changes()
    counts = Counter(row.state for row in claims.value)
    runs = site.runs.under_way()
    is_read = claims.time is not None and jobs.time is not None
    return visit.render(
        "home",
        claims=claims,
        shown_claims=claims.value[:_CLAIMS],
        counts={state: counts[state] for state in STATES},
        jobs=jobs,
        latest_jobs=[row for row in jobs.value.rows[: _JOBS * 10] if row.status != "running"][:_JOBS],
        runs=runs,
        groups=grouped(visit.host, changes[:_CHANGES], jobs.value),
        is_empty=is_read and not (claims.value or jobs.value.rows or changes or runs),
    )


ROUTES = [route("/", home)]
