"""The claims: their list, each one with its evidence, and its versions."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, NamedTuple

from starlette.responses import Response

from scouthost import ParameterError
from scouthost_jobs import Checker, Claim, Evidence, Verdict
from scouthost_web import links
from scouthost_web.stock.claims import LONGEST_TEXT, STATES, fold, text_of
from scouthost_web.stock.jobs import JobRow
from scouthost_web.views.graphs import draw
from scouthost_web.views.previews import Preview, preview
from scouthost_web.visit import NotFound, Visit, route

_CLAIMS, _EVIDENCE, _VERSIONS = 100, 10, 20


class Cited(NamedTuple):
    """An item of evidence, as it is now.

    Attributes:
        kind: `file`, `claim` or `job`.
        address: Its own page, if it has one.
        old_value: What it was when it was cited, if it is a file that has changed since and was short.
    """

    kind: str
    name: str
    verdict: Verdict
    address: str | None = None
    preview: Preview | None = None
    old_value: str | None = None


def list_claims(visit: Visit) -> Response:
    claims = visit.site.claims.get()
    rows = claims.value
    for word in fold(visit.query.get("q", "")).split():
        rows = [row for row in rows if word in row.words]
    counts = Counter(row.state for row in rows)
    if state := visit.query.get("state"):
        rows = [row for row in rows if row.state == state]
    page = visit.page_of(rows, _CLAIMS)
    return visit.render("claims", claims=claims, page=page, counts={state: counts[state] for state in STATES})


def show_claim(visit: Visit) -> Response:
    name, checker = visit.route["name"], visit.site.checker()
    claim = _find(visit, checker, name)
    if "version" in visit.query:
        return _show_version(visit, name, visit.number("version", 1))
    text, evidence = text_of(claim), visit.page_of(claim.evidence, _EVIDENCE)
    try:
        versions, total = _versions(visit, name, visit.number("older", 0))
    except ParameterError:
        if not claim.fault:  # which the page shows
            raise
        versions, total = [], 0
    return visit.render(
        "claim",
        name=name,
        claim=claim,
        verdict=checker.check_claim(claim),
        text=text,
        is_cut=len(text or "") == LONGEST_TEXT,
        picture=preview(visit, claim.file) if text is None and visit.host.access.may_read(claim.file) else None,
        evidence=evidence,
        cited=[_cited(visit, checker, claim, item) for item in evidence.items],
        graph=draw(visit, claim, checker) if claim.evidence else None,
        versions=versions,
        total=total,
    )


def _find(visit: Visit, checker: Checker, name: str) -> Claim:
    if not {"", ".", ".."} & set(name.split("/")) and "\0" not in name:
        for store in visit.host.storage_maps("var/cortex"):
            shelf = (store.directory / "artifacts").resolve()
            if claim := checker.claim_at(shelf / name):
                # A link in a store reaches no further than the store itself or a file tool does.
                if not claim.file.resolve().is_relative_to(shelf):
                    visit.host.access.check_read(claim.file)
                return claim
    raise NotFound(f"There is no claim {name[:200]}. It may have been renamed or removed: search for its words.")


def _cited(visit: Visit, checker: Checker, claim: Claim, evidence: Evidence) -> Cited:
    host, verdict = visit.host, checker.check_evidence(claim, evidence)
    is_other = (
        evidence.recipe and evidence.file and host.digests.of(evidence.project / evidence.file) != evidence.digest
    )
    old_value = evidence.recipe.value if evidence.recipe and verdict.state == "stale" and is_other else None
    cited = Cited("job" if evidence.job else "file", str(evidence.job or evidence.file), verdict, old_value=old_value)
    file = evidence.project / evidence.path
    if evidence.file and (other := checker.claim_at(file)):
        cited = cited._replace(kind="claim", name=other.name.removeprefix(links.CLAIM_PREFIX))
        cited = cited._replace(address=links.claim(other.name))
    elif evidence.job and (id := host.jobs.id_of(file)) and (record := host.jobs.read(id)):
        row = JobRow.of(record)
        cited = cited._replace(name=f"{row.task} {row.summary}", address=links.job(row.id))
    try:
        shown = preview(visit, file, is_brief=True)
    except (ParameterError, OSError):  # it is gone or out of reach
        return cited
    return cited._replace(address=cited.address or links.file(shown.path), preview=shown)


def _versions(visit: Visit, name: str, offset: int, limit: int = _VERSIONS) -> tuple[list[dict[str, Any]], int]:
    """Return some versions, newest first, each with the columns of `cortex_history`; and how many there are."""
    lines = _ask_cortex(visit, "cortex_history", name=name, offset=offset, limit=limit).split("\n")
    at = next(at for at, line in enumerate(lines) if line.startswith("#version\t"))
    columns = lines[at].removeprefix("#").split("\t")
    rows = [[None if cell == "-" else cell for cell in line.split("\t")] for line in lines[at + 1 :] if "\t" in line]
    total = int(lines[at - 1].rpartition("/")[2].split()[0])
    return [dict(zip(columns, row, strict=True)) for row in rows], total


def _show_version(visit: Visit, name: str, number: int) -> Response:
    # Flags come first, then a line that says which lines follow.
    answer = _ask_cortex(visit, "cortex_read", name=name, version=number, lines=LONGEST_TEXT)
    _, ending, text = re.split(r"(?m)^# lines \d+-\d+ of \d+ \((.*)\)\n?", answer, maxsplit=1)
    total = _versions(visit, name, 0, 1)[1]
    other = visit.number("since", number - 1)
    diff = _ask_cortex(visit, "cortex_history", name=name, from_version=other, to_version=number) if other else ""
    return visit.render(
        "version",
        name=name,
        number=number,
        other=other,
        total=total,
        version=_versions(visit, name, total - number, 1)[0][0],
        text=text,
        is_cut=ending != "end",
        diff=diff[diff.index("\n@@") + 1 :].removesuffix("\n").split("\n") if "\n@@" in diff else [],
    )


def _ask_cortex(visit: Visit, task: str, /, **inputs: object) -> str:
    return str(visit.host.job("Cortex", task, **inputs).run())


ROUTES = [route("/claims", list_claims), route("/claims/{name:path}", show_claim)]
