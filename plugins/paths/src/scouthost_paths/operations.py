"""The operations that any path kind may take. None of them ever runs a file."""

from __future__ import annotations

import hashlib
import os
from typing import Any

from scouthost import Context, Operation, ParameterError, Resource
from scouthost_paths.selector import Selector


def read(resource: Resource) -> dict[str, Any]:
    """Read a resource. The result's `hash` can guard a later path_edit."""
    digest = hashlib.sha256(resource.read_bytes()).hexdigest()
    return resource.identity() | {"content": resource.read_text(), "hash": digest}


def write(resource: Resource, context: Context, content: str) -> dict[str, Any]:
    """Create or replace a resource. `scouthost undo` takes it back.

    Args:
        content: The whole text.
    """
    _check_loadable(resource, context)
    with context.change(f"write {resource.shown}") as change:
        change.write(resource.file, content)
    return resource.identity() | {"target_file": resource.shown, "written": True}


def edit(resource: Resource, selector: Selector, replacement: str, expected_hash: str | None = None) -> dict[str, Any]:
    """Replace part of a resource, and return its new text.

    Args:
        selector: With type `lines` or `chars`: `start` and `end`, counted from 0, `end` left out.
            With type `regexp`: the first match of `pattern`.
        replacement: The new text; empty deletes. After a regexp, \\1 is its first group; other backslashes stay.
        expected_hash: The `hash` from path_read; the edit is refused if the file has changed since.
    """
    return resource.rewrite(lambda text: selector.replace(text, replacement), expected_hash)


def list_names(resource: Resource) -> list[str]:
    """List the names of a kind's resources at a location, or those below `path`."""
    return [member.name for member in resource.members()]


def move(resource: Resource, context: Context, destination: str, overwrite: bool = False) -> dict[str, Any]:
    """Move a resource within its kind and location.

    Args:
        destination: Its new path.
        overwrite: Replace a resource that is already there.
    """
    target = _relocate(resource, resource.at(destination), context, overwrite)
    return {"kind": resource.kind.name, "path": resource.name, "destination": target.name, "moved": True}


def rename(resource: Resource, context: Context, name: str, overwrite: bool = False) -> dict[str, Any]:
    """Rename a resource within its kind and location.

    Args:
        name: Its whole new path.
        overwrite: Replace a resource that already has that name.
    """
    target = _relocate(resource, resource.at(name), context, overwrite)
    return {"kind": resource.kind.name, "path": resource.name, "name": target.name, "renamed": True}


def delete(resource: Resource, context: Context) -> dict[str, Any]:
    """Delete a resource. `scouthost undo` brings it back."""
    with context.change(f"delete {resource.shown}") as change:
        change.delete(resource.require())
    return {"kind": resource.kind.name, "path": resource.name, "deleted": True}


def promote(resource: Resource, context: Context, overwrite: bool = False) -> dict[str, Any]:
    """Move one draft to its lasting place in the project. Its test and its wiring are separate steps.

    Args:
        overwrite: Replace a file that is already there.
    """
    from scouthost import git_ignore_warning

    kind = resource.kind
    if resource.location != next(iter(kind.roots)):
        raise ParameterError(
            f"Only a draft is promoted, and {resource.location} is a lasting place. Leave out location."
        )
    target = _relocate(resource, resource.at(resource.name, kind.promote_to), context, overwrite)
    if warning := git_ignore_warning(context.root, target.file):
        context.warn(warning)
    result = {
        "kind": kind.name,
        "path": resource.name,
        "location": resource.location,
        "promoted": True,
        "destination": {"location": target.location, "path": target.name},
        "promotion_target": target.shown,
        "promotion_source_target": resource.shown,
    }
    added = kind.after_promote(target) if kind.after_promote else {}
    return result | {key: value for key, value in added.items() if key not in result}


def _relocate(source: Resource, target: Resource, context: Context, overwrite: bool) -> Resource:
    _check_loadable(target, context)
    with context.change(f"move {source.shown} to {target.shown}") as change:
        source.require()
        if os.path.lexists(target.file) and not overwrite:
            raise ParameterError(f"{target.shown} already exists, so nothing was moved. Pass overwrite to replace it.")
        change.move(source.file, target.file)
    return target


def _check_loadable(target: Resource, context: Context) -> None:
    """Refuse a name under which a draft could not be loaded.

    Only a new name is checked, so a file that has such a name already can be renamed.
    """
    drafts = {context.root / folder.drafts for folder in context.host.catalog.draft_folders()}
    is_module = target.kind.extension == ".py" and any(
        context.root / folder in drafts for folder in target.kind.roots.values()
    )
    if is_module and "." in target.file.relative_to(target.folder).as_posix().removesuffix(".py"):
        raise ParameterError(
            f"A file with a dot in its name ({target.name}) cannot load, so nothing was changed. "
            f"Call it {target.name.replace('.', '_')}."
        )


OPERATIONS = (
    Operation("read", read, access="read"),
    Operation("write", write),
    Operation("edit", edit),
    Operation("list", list_names, access="read", folders=True),
    Operation("move", move),
    Operation("rename", rename),
    Operation("delete", delete),
    Operation("promote", promote),
)
