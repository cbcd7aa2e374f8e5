"""Calling a hook that returns lists, so that one plugin's fault costs only that plugin's part.

pluggy makes the call, which is what gives `wrapper`, `tryfirst` and `trylast` their usual meaning. But it stops at the
first exception, and does not say who gave which result, so each implementation is put behind a guard that does both.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any

import pluggy

from scouthost_hookspecs import Task, Workflow, hookimpl
from scouthost_hookspecs.hooks import VALUES

Lists = list[list[Any]]


class Gathering:
    """One call of one hook.

    Args:
        hook: The hook's name.
        report: Told of each fault.
    """

    def __init__(self, hook: str, report: Callable[[str], None]) -> None:
        self._hook = hook
        self._report = report
        # By identity, since values need not be hashable. Keeping the value keeps its id from being used again.
        self._owners: dict[int, tuple[str, object]] = {}

    def call(self, implementations: Sequence[pluggy.HookImpl], arguments: Mapping[str, Any]) -> list[Any]:
        """Return the values of all the plugins' lists, as the wrappers leave them."""
        manager = pluggy.PluginManager(hookimpl.project_name)
        # They come in pluggy's order already, so the guards need no `tryfirst` or `trylast` of their own.
        for implementation in implementations:
            if unknown := [name for name in implementation.argnames if name not in arguments]:
                self._blame(implementation, TypeError(f"the hook has no argument {', '.join(unknown)}"))
            else:
                manager.register(OnlyHooks({self._hook: self._guarded(implementation)}))
        if not manager.get_plugins():
            return []
        lists: Lists = getattr(manager.hook, self._hook)(**arguments)
        return [value for values in lists for value in values]

    def owner_of(self, value: object) -> str:
        """Return the plugin that first gave a value, or a workflow with this task."""
        return self._owners[id(value)][0]

    def _guarded(self, implementation: pluggy.HookImpl) -> Callable[..., Any]:
        def plain(*arguments: Any) -> list[Any]:
            try:
                values: Any = implementation.function(*arguments)
                return self._claim(implementation, values or ())
            except (Exception, SystemExit) as error:
                self._blame(implementation, error)
                return []

        def wrapper(*arguments: Any) -> Generator[None, Lists, Lists]:
            try:
                steps: Any = implementation.function(*arguments)
                next(steps)
            except (Exception, SystemExit) as error:
                self._blame(implementation, error)
                return (yield)
            lists = yield
            try:
                # It gets copies, so that a wrapper which fails halfway has changed nothing.
                changed = _finish(implementation, steps, [list(values) for values in lists])
                return [self._claim(implementation, values) for values in changed]
            except (Exception, SystemExit) as error:
                self._blame(implementation, error)
                return lists

        is_wrapper = implementation.wrapper or implementation.hookwrapper
        # pluggy finds the names of the arguments through `__wrapped__`.
        guard = functools.wraps(implementation.function, updated=())(wrapper if is_wrapper else plain)
        return hookimpl(wrapper=is_wrapper, specname=self._hook)(guard)

    def _claim(self, implementation: pluggy.HookImpl, values: Any) -> list[Any]:
        claimed = list(values)
        for value in claimed:
            _check_value(self._hook, value)
        for value in claimed:
            # A wrapper that removes a task makes a new workflow, whose other tasks are still their own plugin's.
            for part in (value, *(value.tasks if isinstance(value, Workflow) else ())):
                self._owners.setdefault(id(part), (implementation.plugin_name, part))
        return claimed

    def _blame(self, implementation: pluggy.HookImpl, error: BaseException) -> None:
        self._report(f"Plugin {implementation.plugin_name} failed in {self._hook}: {type(error).__name__}: {error}")


class OnlyHooks:
    """A plugin with nothing but its hooks. Given a module, pluggy would inspect every name in it, which takes long."""

    def __init__(self, members: Mapping[str, object]) -> None:
        vars(self).update({name: member for name, member in members.items() if hasattr(member, "scouthost_impl")})

    def __dir__(self) -> list[str]:
        return list(vars(self))


def _check_value(hook: str, value: object) -> None:
    """Refuse a value of the wrong class here, where its plugin is known, rather than wherever it would first fail."""
    classes = VALUES.get(hook, (object,))
    if not isinstance(value, classes):
        raise TypeError(f"it must return a list of {classes[0].__name__}, but gave a {type(value).__name__}.")
    if isinstance(value, Workflow) and not all(isinstance(task, Task) for task in value.tasks):
        raise TypeError(f"the workflow {value.name} lists something that is not a task. Mark it with @task.")


def _finish(implementation: pluggy.HookImpl, steps: Generator[None, Any, Any], lists: Lists) -> Any:
    """Resume a wrapper of either of pluggy's styles, and return the result that it leaves."""
    old_style_result = pluggy.Result(lists, None)
    try:
        steps.send(old_style_result if implementation.hookwrapper else lists)
    except StopIteration as end:
        return old_style_result.get_result() if implementation.hookwrapper else end.value
    raise RuntimeError("a wrapper must yield only once")
