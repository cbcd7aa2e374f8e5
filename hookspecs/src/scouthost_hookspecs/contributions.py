"""What a plugin can give the host besides tasks and path kinds."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import attrs

from scouthost_hookspecs.host_types import Host, Submit
from scouthost_hookspecs.shown import Shown

if TYPE_CHECKING:
    from contextlib import AbstractContextManager


@attrs.frozen(repr=False)
class StorageMap(Shown):
    """A named place where a store may live. Maps are read in order of `rank`; the host's rank 10, 20 and 30."""

    name: str
    directory: Path
    writable: bool = True
    rank: int = 50


@attrs.frozen(eq=False, repr=False)
class ResultType(Shown):
    """How values of a class are stored, which lets tasks return it and take it (as a file) as an input.

    Attributes:
        name: Recorded with each job.
        annotation: The class, as tasks write it in their signatures, or a tuple of classes. One that is slow to import,
            or that only the project has, is given by its name: `"pandas.DataFrame"`.
        extension: Of the result file, without the dot.
        save: Writes a value to a path.
        load: Reads it back.
        preview: Gives a short text about a stored value, which people and models are shown in the file's place.
    """

    name: str
    annotation: type | str | tuple[type | str, ...]
    extension: str
    save: Callable[[Any, Path], object]
    load: Callable[[Path], Any]
    preview: Callable[[Path], str] | None = attrs.field(default=None, kw_only=True)

    @property
    def classes(self) -> tuple[type, ...]:
        """Its classes. One whose module has not been imported is left out, since nothing can be using it."""
        classes = []
        for given in self.annotation if isinstance(self.annotation, tuple) else (self.annotation,):
            if not isinstance(given, str):
                classes.append(given)
                continue
            module, _, name = given.rpartition(".")
            if found := getattr(sys.modules.get(module), name, None):
                classes.append(found)
        return tuple(classes)


@attrs.frozen(eq=False, repr=False)
class Setting(Shown):
    """A key of the plugin's table in plugins.toml, `[plugins.<plugin>]`.

    Attributes:
        name: The key.
        annotation: Its type, written as for a task's input.
        default: Its value when nothing sets it.
        help: What it does, in a sentence.
        variable: An environment variable that overrides the files.
        needs_trust: Whether a value widens authority, so that a project's file can set it only after
            `scouthost trust`; or a function of the value that tells.
    """

    name: str
    annotation: Any
    default: Any
    help: str
    variable: str | None = attrs.field(default=None, kw_only=True)
    needs_trust: bool | Callable[[Any], bool] = attrs.field(default=False, kw_only=True)


@attrs.frozen(eq=False, repr=False)
class Command(Shown):
    """A click command, imported only when it is used.

    Attributes:
        name: Its words after `scouthost`, such as `"mcp"` or `"job why"`.
        target: `"module:attribute"`.
        help: Its line in the list of commands.
    """

    name: str
    target: str
    help: str


@attrs.frozen(eq=False, repr=False)
class CommandGroup(Shown):
    """Makes `scouthost <name> <x>` run the task `<name>_<x>` of a workflow."""

    name: str
    workflow: str
    help: str


@attrs.frozen(eq=False, repr=False)
class DraftFolder(Shown):
    """A folder whose Python files load with the project, and reload when they change.

    Attributes:
        package: What project code imports them from: `from <package>.<file> import ...`.
        drafts: The folder, relative to the project.
        promoted: Where that import looks next; `{workflow}` stands for the workflow's name.
        rank: Folders load in this order.
        nested: Its promoted files all lie in subfolders, and those at the top belong to another package.
    """

    package: str
    drafts: str
    promoted: str
    rank: int
    nested: bool = attrs.field(default=False, kw_only=True)


@attrs.frozen(repr=False)
class ProtectedPath(Shown):
    """A file or folder that file tools and the sandbox may read but not change.

    Attributes:
        path: Absolute, or relative to the project.
        reason: Completes "it is read-only because ...".
        kind: `settings` is a file that `scouthost trust` covers; `state` is a folder.
    """

    path: Path
    reason: str
    kind: Literal["settings", "state"] = "state"


@attrs.frozen(eq=False, repr=False)
class Executor(Shown):
    """A way to run a graph's jobs outside the calling process.

    Attributes:
        name: The value of `--executor`.
        start: Given the host and the number of workers, a context that yields a function which takes a work order
            and returns a future of what `scouthost.perform` returns for it. Leaving the context ends unfinished work.
    """

    name: str
    start: Callable[[Host, int], AbstractContextManager[Submit]]


@attrs.frozen(repr=False)
class Check(Shown):
    """One line of `scouthost doctor`. Unless all is well, the message gives the cure, and `--fix` calls `fix`."""

    level: Literal["ok", "warning", "error"]
    message: str
    fix: Callable[[], object] | None = None


@attrs.frozen(repr=False)
class Citation(Shown):
    """A record in a plugin's store, and what it rests on.

    Attributes:
        source: The record's name, starting with the plugin's: `cortex:artifacts/claims/C42.md`, `kb:zones`.
        jobs: The ids of the jobs that it cites.
        files: The files that it cites, relative to the project where they lie in it.
    """

    source: str
    jobs: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
