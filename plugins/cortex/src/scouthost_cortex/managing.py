"""Renaming, moving, removing and bringing back. A resource and its sidecars always go together."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from scouthost import Context, ParameterError
from scouthost_cortex.artifacts import evidence
from scouthost_cortex.artifacts.artifact import Artifact, versions_in
from scouthost_cortex.artifacts.pins import pin_version
from scouthost_cortex.artifacts.writing import Author
from scouthost_cortex.chats.turn_lock import between_turns
from scouthost_cortex.citations import pin_all
from scouthost_cortex.screening import Screen
from scouthost_cortex.store.commits import committing
from scouthost_cortex.store.names import INFO, check_not_reserved, clean_name
from scouthost_cortex.store.places import TYPES
from scouthost_cortex.store.removed import last_removed, put_back, set_aside
from scouthost_cortex.store.shelf import MAX_SIZE, Resource, Shelf
from scouthost_cortex.store.sidecar import Record, client_of, dump_info, parse_info, timestamp
from scouthost_cortex.store.spelling import as_stored, check_no_twin
from scouthost_cortex.store.workspace import Workspace


def rename(context: Context, type: str, name: str, new_name: str, agent: str | None, map: str | None) -> str:
    screen = Screen(context)
    workspace, name, new_name = Workspace(context.host, context.warn, map), clean_name(name), clean_name(new_name)
    screen.check("The name", new_name)
    check_not_reserved(new_name)
    with _holding(workspace, type, name) as source:
        name, notes = source.name, workspace.notes(source)
        target = as_stored(source.shelf, new_name)
        new_name = target.name
        check_no_twin(target, but_for=source)
        source.check_changeable()
        for each in (*workspace.copies(type, new_name), target):
            _check_free(each)
        info = None
        if type == "artifacts":
            entry = _entry(context, screen.agent(agent), "rename", renamed_from=screen.text(name))
            info = _with_version(workspace, source, entry)
            pin_version(context, target, entry)
        with committing(source.shelf.folder) as commit:
            for ending in source.parts():
                if info and ending == INFO:
                    commit.delete(name + INFO)
                else:
                    commit.rename(name + ending, new_name + ending)
            if info:
                commit.write(new_name + INFO, dump_info(info))
            commit.apply()
    return "\n".join([f"Renamed: {name} -> {new_name} (:{source.shelf.map.name})", *notes])


def move(context: Context, type: str, name: str, to: str, agent: str | None, map: str | None) -> str:
    screen = Screen(context)
    workspace, name = Workspace(context.host, context.warn, map), clean_name(name)
    target = Resource(workspace.shelf(type, to), name)
    there = target.shelf.map.name
    with _holding(workspace, type, name, target.shelf) as source:
        here, notes = source.shelf.map.name, workspace.notes(source)
        check_no_twin(target := as_stored(target.shelf, source.name))
        if source.path == target.path:
            reason = f"it is already in :{here}" if here == there else f":{here} and :{there} are the same directory"
            return "\n".join([f"Nothing to move (no-op): {name} stays, as {reason}", *notes])
        source.check_changeable()
        _check_free(target)
        screen.check_name(target)
        screen.check_files(source)
        pin_all(context, source)
        info = None
        if type == "artifacts" and source.info.exists():
            entry = _entry(context, screen.agent(agent), "move", **{"from": here, "to": there})
            info = _with_version(workspace, source, entry)
            pin_version(context, target, entry)
            _rehome_evidence(info, source.shelf, target.shelf)
        _transfer(source, target, info)
    if target.path not in (each.path for each in workspace.copies(type, name)):
        context.warn(f"The map :{there} is not in the read order, so {name} will not be found there.")
    return "\n".join([f"Moved: {name} from :{here} to :{there}", *notes])


def remove(context: Context, type: str, name: str, map: str | None) -> str:
    workspace, name = Workspace(context.host, context.warn, map), clean_name(name)
    with _holding(workspace, type, name, deleted=True) as resource:
        # Of a link, only the link goes; but nothing goes through one.
        if resource.path.parent.resolve() != resource.path.parent:
            resource.check_changeable()
        notes, parts = workspace.notes(resource), resource.parts()
        pin_all(context, resource)
        set_aside(resource)
    context.log(f"cortex_restore brings {name} back.")
    paths = ", ".join(workspace.access.relative(f"{resource.path}{ending}") for ending in parts)
    return "\n".join([f"Removed: {len(parts)} item{'s' * (len(parts) != 1)} ({paths})", *notes])


def restore(
    context: Context,
    type: str,
    name: str,
    version: int | None,
    agent: str | None,
    expected_version: int | None,
    map: str | None,
) -> str:
    """Bring back what was removed, an earlier version of an artifact, or first the one and then the other."""
    workspace, name = Workspace(context.host, context.warn, map), clean_name(name)
    if version is None:
        return _bring_back(workspace, type, name, expected_version)
    if type != "artifacts":
        raise ParameterError("Only artifacts have versions. To bring back a chat that was removed, give no version.")
    places = workspace.places(type, name)
    if not any(place.parts() for place in places):
        for place in places:
            if removed := last_removed(place):
                Artifact(removed, workspace.access).content_at(version)  # a wrong version must change nothing
                _bring_back(workspace, type, name, expected_version)
                expected_version = None
                break
    return Author(context, agent, expected_version, map).restore(name, version)


def _bring_back(workspace: Workspace, type: str, name: str, expected_version: int | None) -> str:
    def locate() -> Resource:
        for place in workspace.places(type, name):
            if last_removed(place):
                return place
        hint = "For an earlier version of an artifact, give version; cortex_history lists them."
        for other in TYPES:
            if any(last_removed(place) for place in workspace.places(other, name)):
                hint = f"One of the {other} was: give type={other}."
        raise ParameterError(f"No {type[:-1]} {name} has been removed. {hint}")

    if expected_version:
        raise ParameterError(f"What was removed is at no version, so not at {expected_version}. Leave that input out.")
    with workspace.changing(locate) as resource, nullcontext() if type == "artifacts" else between_turns(resource):
        if resource.parts():
            raise ParameterError(
                f"{resource} has been written anew since it was removed. Rename the new one, then restore the old."
            )
        _check_free(resource)
        if removed := last_removed(resource):
            put_back(removed, resource)
    return "\n".join([f"Brought back: {name} (:{resource.shelf.map.name})", *workspace.notes(resource)])


@contextmanager
def _holding(workspace: Workspace, type: str, name: str, *others: Shelf, deleted: bool = False) -> Iterator[Resource]:
    with (
        workspace.changing(lambda: workspace.find(type, name, deleted=deleted), *others) as resource,
        nullcontext() if type == "artifacts" else between_turns(resource),
    ):
        yield resource


def _check_free(target: Resource) -> None:
    if parts := target.parts():
        raise ParameterError(
            f"{target}{parts[0]} already exists in :{target.shelf.map.name}. Rename or remove it first, "
            "or choose another target."
        )
    if owner := target.would_be_sidecar_of():
        raise ParameterError(
            f"In :{target.shelf.map.name}, {target.name} would pass for a sidecar of {owner}. Rename it first."
        )
    target.check_changeable()


def _entry(context: Context, agent: str | None, mode: str, **details: str) -> Record:
    return {"job": context.job, "agent": agent, "mode": mode, **details, "timestamp": timestamp(), **client_of(context)}


def _with_version(workspace: Workspace, resource: Resource, entry: Record) -> Record:
    """An artifact's sidecar with one more version, which leaves the content as it is."""
    if resource.path.stat().st_size <= MAX_SIZE:
        Artifact(resource, workspace.access).record_hand_edit()
    info = parse_info(resource, resource.read(workspace.access, resource.info))
    return info | {"versions": [*versions_in(resource, info), entry]}


def _rehome_evidence(info: Record, source: Shelf, target: Shelf) -> None:
    for version in info["versions"]:
        if items := evidence.items_in(version):
            version["evidence"] = [evidence.rehomed(each, evidence.project_of(each, source), target) for each in items]


def _transfer(source: Resource, target: Resource, info: Record | None) -> None:
    with committing(source.shelf.folder) as departure, committing(target.shelf.folder) as arrival:
        for ending in source.parts():
            departure.delete(source.name + ending)
            if not (info and ending == INFO):
                arrival.copy(Path(f"{source.path}{ending}"), target.name + ending)
        if info:
            arrival.write(target.name + INFO, dump_info(info))
        departure.follow(arrival)
        arrival.apply()
