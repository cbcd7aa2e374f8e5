"""Showing an artifact's versions, and what changed between two."""

import difflib
import re

from scouthost import ParameterError
from scouthost_cortex.artifacts import evidence
from scouthost_cortex.artifacts.artifact import Artifact
from scouthost_cortex.display import Page, as_text, capped, row
from scouthost_cortex.store.names import clean_name
from scouthost_cortex.store.sidecar import Record
from scouthost_cortex.store.workspace import Workspace

_MOST_NAMED = 5
_CONTEXT_LINES = 3
# Beyond this many differing lines, finding the shortest diff can take minutes; one block is as true.
_MOST_COMPARED = 5000


def show_history(workspace: Workspace, name: str, page: Page, old: int | None, new: int | None) -> str:
    resource = workspace.find("artifacts", clean_name(name), deleted=True)
    artifact = workspace.steadily(resource, lambda: Artifact(resource, workspace.access))
    if old is None and new is None:
        body = _table(artifact, page)
    else:
        new = len(artifact.versions) if new is None else new
        body = capped(_diff(artifact, max(new - 1, 1) if old is None else old, new))
    return "\n".join([*workspace.notes(resource), body])


def _table(artifact: Artifact, page: Page) -> str:
    total = len(artifact.versions)
    shown = page.of(range(total, 0, -1))
    lines = [
        row(artifact.resource.name, f"{len(shown)}/{total} version{'s' * (total != 1)}"),
        row("#version", "timestamp", "mode", "bytes", "agent", "client", "job", "note"),
    ]
    for number in shown:
        version = artifact.versions[number - 1]
        facts = (version.get(key) for key in ("timestamp", "mode", "size", "agent", "client", "job"))
        lines.append(row(number, *("-" if each is None else each for each in facts), _note(version) or "-"))
    return "\n".join([*lines, *page.footer(total)])


def _note(version: Record) -> str:
    notes = [
        f"renamed from {version['renamed_from']}" if "renamed_from" in version else "",
        f"moved from :{version['from']} to :{version.get('to')}" if "from" in version else "",
        f"restored from v{version['restored_from']}" if "restored_from" in version else "",
    ]
    if names := [evidence.name_of(item) for item in evidence.items_in(version)]:
        more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        notes.append(f"evidence: {', '.join(names[:_MOST_NAMED])}{more}")
    return "; ".join(filter(None, notes))


def _diff(artifact: Artifact, old: int, new: int) -> str:
    name = artifact.resource.name
    contents = artifact.content_at(old), artifact.content_at(new)
    if contents[0] == contents[1]:
        return f"Versions {old} and {new} of {name} have the same content."
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", as_text(name, each)) for each in contents)
    if before == after:
        raise ParameterError(f"Versions {old} and {new} of {name} differ only in their encoding. Read each one.")
    return "".join([f"--- {name}\tv{old}\n", f"+++ {name}\tv{new}\n", *_hunks(before, after)])


def _hunks(before: list[str], after: list[str]) -> list[str]:
    # difflib is slow, so it gets only the stretch between the lines that both start and end with.
    start = max(_shared_lines(before, after) - _CONTEXT_LINES, 0)
    end = max(_shared_lines(before[start:][::-1], after[start:][::-1]) - 2 * _CONTEXT_LINES, 0)
    before, after = before[start : len(before) - end], after[start : len(after) - end]
    if min(len(before), len(after)) > _MOST_COMPARED:
        header = f"@@ -1,{len(before)} +1,{len(after)} @@\n"
        lines = [header, *(f"-{line}" for line in before), *(f"+{line}" for line in after)]
    else:
        lines = list(difflib.unified_diff(before, after, n=_CONTEXT_LINES))[2:]
    return [_finished(line, start) for line in lines]


def _finished(line: str, skipped: int) -> str:
    if line.startswith("@@"):
        return re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + skipped), line)
    return line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _shared_lines(first: list[str], second: list[str]) -> int:
    differing = (at for at, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differing, min(len(first), len(second)))
