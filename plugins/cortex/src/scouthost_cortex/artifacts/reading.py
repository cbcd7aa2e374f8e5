"""A page of an artifact's lines, under whatever its reader should know first."""

from scouthost import ParameterError
from scouthost_cortex.artifacts import claims
from scouthost_cortex.artifacts.artifact import Artifact
from scouthost_cortex.display import MAX_CHARACTERS, as_text, capped, is_utf8
from scouthost_cortex.store.shelf import Resource
from scouthost_cortex.store.sidecar import DamagedSidecar
from scouthost_cortex.store.workspace import Workspace

_MOST_FLAGS = 20


def read_artifact(workspace: Workspace, resource: Resource, version: int | None, start: int, count: int) -> str:
    if start < 1 or count < 1:
        raise ParameterError("start_line and lines count from 1. Give 1 or more.")
    try:
        artifact = workspace.steadily(resource, lambda: Artifact(resource, workspace.access))
    except DamagedSidecar as error:
        if version is not None:
            raise
        content, flags = resource.read(workspace.access), [f"[unchecked] {error}"]
    else:
        content = artifact.content if version is None else artifact.content_at(version)
        claim = claims.claim_of(workspace.host, resource, artifact.versions[:version])
        flags = list(claims.flags(workspace.host, claim))
    if content is None:
        raise ParameterError(f"{resource.name} has just been moved or removed. Look for it with cortex_list.")
    if len(flags) > _MOST_FLAGS:
        flags[_MOST_FLAGS:] = [f"[stale] {len(flags) - _MOST_FLAGS} more items of evidence changed or are unchecked"]
    if not is_utf8(content):
        flags.append(f"[note] {resource.name} is not UTF-8, so some characters show as \ufffd. Save it as UTF-8.")
    return "\n".join([*flags, _page(resource.name, as_text(resource.name, content), start, count)])


def _page(name: str, text: str, start: int, count: int) -> str:
    if not text and start == 1:
        return "# lines 0-0 of 0 (end)"
    # A final line end closes the last line, and starts no other.
    total = text.count("\n") + (not text.endswith("\n"))
    if start > total:
        raise ParameterError(f"start_line {start} is past the end of {name}. Give one from 1 to {total}.")
    wanted = "\n".join(text.split("\n", min(start - 1 + count, total))[start - 1 : start - 1 + count])
    if len(wanted) > MAX_CHARACTERS:
        # The next page starts with the line that was cut, unless that one alone is too long.
        end = start - 1 + max(wanted.count("\n", 0, MAX_CHARACTERS + 1), 1)
    else:
        end = min(start + wanted.count("\n"), total)
    return f"# lines {start}-{end} of {total} ({'end' if end == total else f'next: {end + 1}'})\n{capped(wanted)}"
