"""Artifacts as claims, which `status`, `refresh` and `reproduce` work on, and which say whether they still hold."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from scouthost import Context, Host, ParameterError
from scouthost_cortex.artifacts import evidence
from scouthost_cortex.artifacts.artifact import Artifact, versions_in
from scouthost_cortex.artifacts.pins import pin_version
from scouthost_cortex.screening import Screen
from scouthost_cortex.store.shelf import Resource
from scouthost_cortex.store.sidecar import Record, client_of, conflicting_sides, parse_info, timestamp
from scouthost_cortex.store.workspace import Workspace
from scouthost_jobs import Checker, Claim, Evidence, Recipe


def claims(host: Host, file: Path | None) -> Iterator[Claim]:
    """Yield the artifact that each name stands for in the searched maps, or only the one in a file."""
    if file is not None and "artifacts" not in file.parts:
        return
    workspace = Workspace(host, host.caller.observer.warning)
    named: set[str] = set()
    for shelf in workspace.shelves("artifacts"):
        if file is None:
            names = sorted(set(workspace.names(shelf)) - named)
            named.update(names)
            home = evidence.owner(shelf)
            yield from (_claim_in(home, host, Resource(shelf, name)) for name in names)
        elif file.is_relative_to(shelf.folder):
            resource = Resource(shelf, str(file.relative_to(shelf.folder)))
            yield from [claim_of(host, resource)] if resource.exists() else []


def claim_of(host: Host, resource: Resource, versions: Sequence[Record] | None = None) -> Claim:
    """Describe an artifact as it is now, or as it was after some of its versions."""
    return _claim_in(evidence.owner(resource.shelf), host, resource, versions)


def _claim_in(home: Path, host: Host, resource: Resource, versions: Sequence[Record] | None = None) -> Claim:
    """`home` is the project that holds the store, which is looked up once for a whole shelf."""
    claim = functools.partial(Claim, name=f"cortex:{resource}", file=resource.path, home=home)
    try:
        if versions is None:
            versions = _present_versions(host, resource)
    except ParameterError as error:
        return claim(fault=str(error))
    items = [_evidence_of(home, host, resource, item) for item in evidence.standing(versions)]
    return claim(evidence=items, confirm=functools.partial(_confirm, resource))


def _present_versions(host: Host, resource: Resource) -> list[Record]:
    """The text is read only after a merge, when the evidence depends on it."""
    stored = resource.read(host.access, resource.info)
    if conflicting_sides(resource, stored):
        return Artifact(resource, host.access).versions
    return versions_in(resource, parse_info(resource, stored))


def state_of(checker: Checker, resource: Resource) -> str:
    """Return `current`, `stale`, `uncheckable` or `without evidence`."""
    return checker.check_claim(claim_of(checker.host, resource)).state


def flags(host: Host, claim: Claim) -> Iterator[str]:
    """Yield a line for each item of evidence that is not as it was, or that cannot be checked from here."""
    checker = Checker(host)
    for item in claim.evidence:
        state, causes = checker.check_evidence(claim, item)
        subject = str(item) if item.project == host.root else f"{item} of {item.project}"
        if state == "stale":
            yield f"[stale] evidence changed: {subject} {causes[0]}"
        elif state == "uncheckable":
            yield f"[unchecked] evidence: {subject} {causes[0]}"


def _evidence_of(home: Path, host: Host, resource: Resource, item: Record) -> Evidence:
    recipe, fault = None, None
    if item.get("recipe"):
        try:
            text = resource.read(host.access, resource.files / evidence.recipe_file(item))
            recipe = Recipe.from_text(text) if text else None
            fault = None if text else f"its recipe is missing from {resource.files.name}. Cite the evidence again."
        except ParameterError as error:
            fault = str(error)
    files = item.get("files")
    return Evidence(
        project=home / str(item["project"]) if item.get("project") else home,
        file=None if item.get("job") else evidence.name_of(item),
        job=evidence.name_of(item) if item.get("job") else None,
        digest=str(item.get("digest")),
        recipe=recipe,
        files={str(path): str(digest) for path, digest in files.items()} if isinstance(files, dict) else {},
        fault=fault,
    )


def _confirm(resource: Resource, context: Context, successors: Mapping[Evidence, Evidence]) -> None:
    """Add a version with the same text, whose evidence has the recipes by which it was made again."""
    screen, workspace = Screen(context), Workspace(context.host, context.warn)
    by_name = {(old.job or old.file, old.digest): new for old, new in successors.items()}
    try:
        with workspace.changing(lambda: resource):
            resource.check_changeable()
            artifact = Artifact(resource, workspace.access)
            cited, items = evidence.Cited(screen), []
            for item in evidence.standing(artifact.versions):
                new = by_name.get((evidence.name_of(item), str(item.get("digest"))))
                items.append(evidence.rehomed(cited.item_for(new), new.project, resource.shelf) if new else item)
            if items == evidence.standing(artifact.versions):  # as when a clone makes what it lacked
                return
            entry: Record = {
                "job": context.job,
                "agent": screen.agent(None),
                "mode": "refresh",
                "timestamp": timestamp(),
            }
            entry |= client_of(context) | {"evidence": items}
            pin_version(context, resource, entry)
            artifact.note(entry, cited.recipes)
    except ParameterError as error:
        context.warn(f"The evidence of {resource} is the same as before, but that could not be recorded. {error}")
