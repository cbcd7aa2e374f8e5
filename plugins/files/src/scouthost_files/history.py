"""The journal, as a model sees it."""

import itertools
from typing import Any

from scouthost import Caller, Context, Host, JournalEntry, Observer, ParameterError

_MOST_PATHS = 20
_LONGEST_DIFF = 20_000


def describe_changes(host: Host, limit: int) -> dict[str, Any]:
    history = list(itertools.islice(host.journal.history(), limit + 1))
    changes = [_describe(entry) | {"undone": is_undone} for entry, is_undone in history[:limit]]
    return {"changes": changes, "truncated": len(history) > limit}


def describe_change(host: Host, number: int) -> dict[str, Any]:
    diff = ""
    for line in host.diff(number):
        if len(diff) + len(line) > _LONGEST_DIFF:
            diff += f"[cut; `scouthost undo --diff {number}` prints it whole]\n"
            break
        diff += f"{line}\n"
    return _describe(host.journal.entry(number)) | {"diff": diff}


def take_back(context: Context, number: int | None, and_later: bool) -> dict[str, Any]:
    # Warnings, such as of files that cannot come back, belong to this call's result.
    host = context.host.acting_for(_warning_to(context))
    if not and_later:
        entries = [host.undo(number)]
    elif number is None:
        raise ParameterError("and_later needs the number of the first change to take back. list_changes shows them.")
    else:
        entries = host.undo_together([number, *(later for later in host.journal.numbers() if later > number)])
    return {"undone": [_describe(entry) for entry in entries[:_MOST_PATHS]], "count": len(entries)}


def _warning_to(context: Context) -> Caller:
    class Warner(Observer):
        def warning(self, message: str) -> None:
            context.warn(message)

    caller = context.host.caller
    return Caller(grant=caller.grant, client=caller.client, observer=Warner(), cancel=caller.cancel)


def _describe(entry: JournalEntry) -> dict[str, Any]:
    described: dict[str, Any] = {"number": entry.number, "description": entry.description}
    described |= {"paths": entry.paths[:_MOST_PATHS], "count": len(entry.paths)}
    if entry.undoes is not None:
        described["undoes"] = entry.undoes
    return described
