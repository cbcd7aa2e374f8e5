"""The package under which project modules are known to Python: `scouthost._project.<token>.<module>`.

A child process, or a later run that opens a pickle, imports such a name although no project of that token is loaded.
That imports this package first, which then finds the project and answers with its module.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from importlib.abc import Loader as _Loader

    from scouthost.projects.revision import ProjectCode
else:
    _Loader = object  # importlib.abc is slow to import


def root_variable(token: str) -> str:
    """The environment variable that tells child processes which folder a token stands for."""
    return f"SCOUTHOST_PROJECT_{token.partition('_')[0]}"


def files_behind(module: str) -> set[str]:
    """The source files that an object from one of these modules may run: its own, and those of all but the tasks."""
    if (found := sys.modules.get(module)) is None or not getattr(found, "__name__", "").startswith(f"{__name__}."):
        return set()
    prefix = ".".join(found.__name__.split(".")[:3])
    others = (
        each
        for name, each in list(sys.modules.items())
        if name.startswith(f"{prefix}.") and name.split(".")[3] not in ("workflow", "tasks")
    )
    return {file for each in (found, *others) if (file := getattr(each, "__file__", None))}


class Alias(_Loader):
    """Makes an import give a module that is already loaded: the spec's `loader_state`."""

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if spec := module.__spec__:
            sys.modules[spec.name] = spec.loader_state


class _Finder:
    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if not name.startswith(f"{__name__}."):
            return None
        token, _dot, inner = name.removeprefix(f"{__name__}.").partition(".")
        if not inner:
            return ModuleSpec(name, None, is_package=True)
        holder = vars(sys.modules[f"{__name__}.{token}"])
        if "code" not in holder:
            holder["code"] = _code_for(token)
            holder["code"].note_alias(f"{__name__}.{token}")
        holder["code"].note_alias(name)
        module = holder["code"].import_module(inner)
        # Finding it already in sys.modules, Python would pass over our spec and run the file again, as a plain module.
        sys.modules.pop(name, None)
        return ModuleSpec(name, Alias(), loader_state=module) if module else None


def _code_for(token: str) -> ProjectCode:
    from scouthost.caller import Caller, SilentObserver
    from scouthost.host import Host
    from scouthost.jobs.context import Context

    if context := Context.current():
        return context.host.project.load()
    return Host(os.environ.get(root_variable(token), "."), caller=Caller(observer=SilentObserver())).project.load()


sys.meta_path.insert(0, _Finder())
