"""The task `status`."""

from __future__ import annotations

from collections import Counter
from typing import Any, get_args

from scouthost import Host
from scouthost_jobs.results.checking import Checker
from scouthost_jobs.results.claims import State, Verdict
from scouthost_jobs.results.targets import Target, check_target, find_target
from scouthost_secrets import Secrets

_ORDER = ("stale", "uncheckable", "without evidence", "current")
_MOST_CAUSES = 5


def status(host: Host, target: str | None, limit: int) -> dict[str, Any]:
    """Return the claims and the derived files, those that need attention first, and how many are in each state."""
    checker = Checker(host)
    if target:
        targets = [find_target(checker, target)]
    else:
        targets = [Target(claim.name, claim) for claim in checker.claims.values()]
        targets += [Target(str(recipe.path), recipe=recipe) for recipe in checker.derived_files()]
    groups: dict[str, list[tuple[str, Verdict]]] = {"claims": [], "files": []}
    for found in targets:
        groups["claims" if found.claim else "files"].append((found.name, check_target(checker, found)))
    states = Counter(verdict.state for verdicts in groups.values() for _, verdict in verdicts)
    result: dict[str, Any] = {"counts": {state: states[state] for state in get_args(State)}}
    secrets = Secrets(host)
    for group, verdicts in groups.items():
        verdicts.sort(key=lambda pair: (_ORDER.index(pair[1].state), pair[0]))
        result[group] = [
            {"name": name, "state": state, "causes": [secrets.redact(cause) for cause in causes[:_MOST_CAUSES]]}
            for name, (state, causes) in verdicts[: limit or None]
        ]
    return result | {"truncated": any(0 < limit < len(verdicts) for verdicts in groups.values())}
