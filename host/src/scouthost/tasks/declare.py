"""What an author writes: `@task`, `alias`, and the annotations for paths and lines."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, NoReturn, ParamSpec, TypeVar, overload

from scouthost.base.errors import DefinitionError
from scouthost_hookspecs import Dep, Effect, Task

P = ParamSpec("P")
R = TypeVar("R")


class Recorded:
    """The base of `JobRecord`, by which a signature tells that a parameter wants its dependency's record."""


class PathUse(NamedTuple):
    """What a task does with a path input: `Annotated[Path, PathUse("write", "file")]`.

    The host checks access before the task runs, and passes an absolute path whose parent folders are resolved.

    Attributes:
        access: A path to read must exist, and a pure job's hash covers its content.
        shape: What must be there, if anything is.
        follow: False if the task acts on a symbolic link itself, not on its target.
    """

    access: Literal["read", "write"]
    shape: Literal["file", "folder", "any"] = "any"
    follow: bool = True


InputFile = Annotated[Path, PathUse("read", "file")]
InputDir = Annotated[Path, PathUse("read", "folder")]
InputPath = Annotated[Path, PathUse("read")]
OutputFile = Annotated[Path, PathUse("write", "file")]
OutputPath = Annotated[Path, PathUse("write")]
Lines = Annotated[list[str], "lines"]
"""A result that is stored and printed one item a line."""


@overload
def task(function: Callable[P, R], /) -> Task[P, R]: ...
@overload
def task(
    *,
    name: str | None = None,
    effect: Effect | Callable[..., Effect] = "pure",
    version: str | None = None,
    extension: str | None = None,
    retries: int = 0,
    resources: Mapping[str, float] | None = None,
    observe: bool = True,
    in_project: bool = False,
) -> Callable[[Callable[P, R]], Task[P, R]]: ...
def task(
    function: Callable[P, R] | None = None,
    /,
    *,
    name: str | None = None,
    effect: Effect | Callable[..., Effect] = "pure",
    version: str | None = None,
    extension: str | None = None,
    retries: int = 0,
    resources: Mapping[str, float] | None = None,
    observe: bool = True,
    in_project: bool = False,
) -> Task[P, R] | Callable[[Callable[P, R]], Task[P, R]]:
    """Declare a typed, documented function as a task.

    Args:
        function: The function, when the decorator is used bare.
        name: Replaces the function's name.
        effect: `pure`, `read` or `write`; or a function that tells, with parameters named after inputs.
            A job that is given a path to write is always a `write`.
        version: Stands for the task's code, so that edits to code recompute nothing until it changes.
        extension: Of the result file, without the dot.
        retries: How many more times to try after a failure that is not bad input.
        resources: What a job needs of a cluster's worker, such as `{"GPU": 1}`.
        observe: False is your word that the declared inputs are all that the task reads. It then runs untraced, so it
            can use gdb, strace or sudo.
        in_project: For a plugin's task that needs the project's own modules: run it in the project's worker.
    """
    if not callable(effect) and effect not in ("pure", "read", "write"):
        raise DefinitionError(f"effect={effect!r} is not an effect. Use 'pure', 'read' or 'write'.")

    def declare(function: Callable[P, R]) -> Task[P, R]:
        if not callable(function):
            raise DefinitionError(f"@task takes its options by keyword, as in @task(name={function!r}).")
        options = (effect, version, extension, retries, resources or {})
        return Task(function, name or function.__name__, *options, observe=observe, in_project=in_project)

    return declare if function is None else declare(function)


def alias(name: str, dependency: Dep, description: str = "") -> Task[..., Any]:
    """Declare another name for a task, perhaps with inputs fixed. Its jobs are that task's own jobs."""

    def refuse(*_: object, **__: object) -> NoReturn:
        raise DefinitionError(f"{name} is an alias and has no function to call. Run it with Host.job().")

    refuse.__doc__ = description
    return Task(refuse, name, alias_of=dependency)
