"""Path kinds, which let an agent address project files by name, and the operations on them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any, Literal

import attrs

from scouthost_hookspecs.host_types import Resource
from scouthost_hookspecs.shown import Shown


@attrs.frozen(eq=False, kw_only=True, repr=False)
class PathKind(Shown):
    """A family of project files, addressed without their folder or extension.

    Attributes:
        name: The value of the `kind` input.
        description: Shown by `path_kinds`.
        roots: Location to folder, relative to the project; `{workflow}` stands for its workflow's name.
            The first location is the default.
        extension: Added to a name to make its file, dot included.
        capabilities: The generic operations that it takes. Operations registered for the kind add to these.
        promote_to: The location that `path_promote` moves a file to.
        template: A minimal valid file, shown by `path_kinds`.
        to_file: Maps (name, location) to a path below the root, without extension. May raise `ParameterError`.
        to_name: The inverse of `to_file`; None for a file that is not of this kind.
        after_promote: Given the promoted resource, returns keys to add to the result.
    """

    name: str
    description: str
    roots: Mapping[str, str]
    extension: str = ""
    capabilities: Collection[str] = ("read", "write", "edit", "list", "move", "rename", "delete")
    promote_to: str | None = None
    template: str = ""
    to_file: Callable[[str, str], str] | None = None
    to_name: Callable[[str, str], str | None] | None = None
    after_promote: Callable[[Resource], Mapping[str, Any]] | None = None


@attrs.frozen(eq=False, repr=False)
class Operation(Shown):
    """Something to do to a resource, offered as a task with the inputs `kind`, `path` and `location`.

    Operations that share a name share one task, so they must take the same inputs. A `validate` returns
    `ok`, `reasons` and `warnings`, and a `smoke` at least `ok`; the engine adds the resource's address to both.

    Attributes:
        name: The task's name. The generic names, `validate` and `smoke` get the prefix `path_`.
        function: Takes a `Resource` first, then inputs and a `Context` as a task does; returns JSON.
        kinds: The kinds that it serves, ahead of any generic operation of that name. None makes it generic: it
            serves each kind that has its name among its capabilities.
        access: What the caller must be allowed to do to the file.
        effect: As for a task; by default the same as `access`.
        folders: Whether `path` may be `.`, the whole location.
    """

    name: str
    function: Callable[..., Any]
    kinds: Collection[str] | None = attrs.field(default=None, kw_only=True)
    access: Literal["read", "write"] = attrs.field(default="write", kw_only=True)
    effect: Literal["read", "write"] | None = attrs.field(default=None, kw_only=True)
    folders: bool = attrs.field(default=False, kw_only=True)
