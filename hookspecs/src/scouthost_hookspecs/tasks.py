"""Tasks, their dependencies, and the workflows that group them."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Generic, Literal, ParamSpec, TypeVar

import attrs

from scouthost_hookspecs.shown import Shown

P = ParamSpec("P")
R = TypeVar("R")

Effect = Literal["pure", "read", "write"]
"""`pure` is cached and replayed; `read` always runs; `write` always runs and each run is recorded."""


@attrs.frozen(eq=False, repr=False)
class Dep(Shown):
    """A dependency, written as `Annotated[int, Dep(word_count)]`.

    Attributes:
        task: A task, `"Workflow#task"`, or the name of a task in the same workflow.
        inputs: Inputs fixed here, which callers cannot set. A value may itself be a `Dep`.
        may_fail: Pass None in place of the result when the dependency fails.
    """

    task: Task[..., Any] | str
    inputs: Mapping[str, Any] = attrs.field(factory=dict)
    may_fail: bool = attrs.field(default=False, kw_only=True)

    @staticmethod
    def each(compute: Callable[..., Iterable[Dep]]) -> DepList:
        """Return a list of dependencies, computed by a function whose parameters are named after inputs."""
        return DepList(compute)


@attrs.frozen(eq=False, repr=False)
class DepList(Shown):
    """What `Dep.each` returns."""

    compute: Callable[..., Iterable[Dep]]


@attrs.frozen(eq=False, repr=False)
class Task(Shown, Generic[P, R]):
    """A function declared with `@task`, which documents the fields. Calling it runs the plain function."""

    function: Callable[P, R]
    name: str
    effect: Effect | Callable[..., Effect] = "pure"
    version: str | None = None
    extension: str | None = None
    retries: int = 0
    resources: Mapping[str, float] = attrs.field(factory=dict)
    alias_of: Dep | None = None
    observe: bool = True
    in_project: bool = False

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        # By reference, as a function is, so that a process pool can be handed a task.
        return pkgutil.resolve_name, (f"{self.function.__module__}:{self.function.__qualname__}",)

    @property
    def __wrapped__(self) -> Callable[P, R]:
        return self.function


@attrs.frozen(eq=False, repr=False)
class Workflow(Shown):
    """A named set of tasks. Several plugins may each give a part of one workflow.

    Attributes:
        name: How every door addresses it.
        tasks: The tasks that it offers.
        description: What these tasks are for, in a sentence.
        instructions: Working habits, told to a model that is served these tasks.
        gives_way: For a plugin's: where a project has a task or a workflow of the same name, the project's wins. Set it
            when you add to a plugin that projects already use.
    """

    name: str
    tasks: Sequence[Task[..., Any]] = ()
    description: str = attrs.field(default="", kw_only=True)
    instructions: str = attrs.field(default="", kw_only=True)
    gives_way: bool = attrs.field(default=False, kw_only=True)
    included: list[str] = attrs.field(factory=list, init=False)

    def include(self, path: str) -> None:
        """Load this file of the project too, and offer the tasks that it defines. It is for a project's workflow.py."""
        self.included.append(path)
