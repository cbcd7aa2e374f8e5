"""The host's write, move and rename, except that they give no task file a name under which it cannot load.

A file that already has such a name stays within reach, so that it can be renamed. As `task` is the first kind,
these docstrings describe the tools for every kind.
"""

from collections.abc import Callable
from typing import Any

from scouthost import Context, Operation, ParameterError, Resource


def write(resource: Resource, context: Context, content: str) -> dict[str, Any]:
    """Create or replace a resource. `scouthost undo` takes it back.

    Args:
        content: The whole text.
    """
    _check(resource)
    return _generic(context, "write")(resource, context=context, content=content)


def move(resource: Resource, context: Context, destination: str, overwrite: bool = False) -> dict[str, Any]:
    """Move a resource within its kind and location.

    Args:
        destination: Its new path.
        overwrite: Replace a resource that is already there.
    """
    _check(resource.at(destination))
    return _generic(context, "move")(resource, context=context, destination=destination, overwrite=overwrite)


def rename(resource: Resource, context: Context, name: str, overwrite: bool = False) -> dict[str, Any]:
    """Rename a resource within its kind and location.

    Args:
        name: Its whole new path.
        overwrite: Replace a resource that already has that name.
    """
    _check(resource.at(name))
    return _generic(context, "rename")(resource, context=context, name=name, overwrite=overwrite)


def _check(target: Resource) -> None:
    if "." in target.name:
        raise ParameterError(
            f"A task file with a dot in its name ({target.name}) cannot load, so nothing was changed. "
            f"Call it {target.name.replace('.', '_')}."
        )


def _generic(context: Context, name: str) -> Callable[..., dict[str, Any]]:
    operations: list[Operation] = context.host.plugins.collect("scouthost_operations")
    return next(each.function for each in operations if each.name == name and each.kinds is None)
