"""A private import system for one revision of one project.

Project modules compile from a snapshot of their source, and import each other through their own `__import__`. So no
`.pyc` is involved, `sys.path` is untouched, and two projects, or two revisions, never share a module.
"""

from __future__ import annotations

import builtins
import importlib.machinery
import importlib.util
import os
import sys
import threading
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from scouthost import _project
from scouthost.projects import unhashed
from scouthost.projects.finder import ModuleFinder, Source
from scouthost.projects.opens import noting_opens, noting_runs, project_files
from scouthost.projects.packages import drop_outdated_bytecode
from scouthost.projects.watch import Watch

_OWNER = "__scouthost_code__"
_first_claims: dict[str, object] = {}  # of the process, as the names in sys.modules are


class Namespace:
    """The modules of a project, under the names by which its code imports them.

    Attributes:
        modules: Those that have loaded, in the order in which they finished.
        data_files: The project files that each module read while it loaded.
    """

    def __init__(self, finder: ModuleFinder, watch: Watch, owner: object) -> None:
        self.root = finder.root
        self.modules: dict[str, ModuleType] = {}
        self.data_files: dict[str, list[Path]] = {}
        self._finder = finder
        self._watch = watch
        self._started: dict[str, ModuleType] = {}
        self._failures: dict[str, BaseException] = {}
        self._lock = threading.RLock()
        self._builtins = {**vars(builtins), "__import__": self._import, _OWNER: owner}
        # dataclasses, typing and pickle look modules up in sys.modules, so they are there too, under a unique prefix.
        self._prefix = _claim_prefix(self.root, owner)
        self._registered = [self._prefix]

    def register_alias(self, name: str) -> None:
        """Note another name under which sys.modules is given one of these modules."""
        self._registered.append(name)

    def close(self) -> None:
        for name in self._registered:
            sys.modules.pop(name, None)

    def module_of(self, thing: Any) -> str | None:
        """The project module that defines a function or a class; None if it comes from elsewhere."""
        name: str = getattr(thing, "__module__", None) or ""
        return name.removeprefix(f"{self._prefix}.") if name.startswith(f"{self._prefix}.") else None

    def load(self, name: str) -> ModuleType:
        with self._lock:
            if name not in self._started and self._finder.locate(name) is None:
                raise ModuleNotFoundError(f"No module named {name!r} in this project", name=name)
            parent_name, _, child = name.rpartition(".")
            parent = self.load(parent_name) if parent_name else None
            if name in self._failures:
                raise self._failures[name]
            if name not in self._started:
                module = self._execute(name)
                if parent:
                    setattr(parent, child, module)
            return self._started[name]

    def _execute(self, name: str) -> ModuleType:
        source = self._finder.locate(name) or Source(None, b"", True)
        module = self._started[name] = sys.modules[self._full_name(name)] = self._new_module(name, source)
        self._registered.append(module.__name__)
        opened, run = set[str](), set[str]()
        try:
            with noting_opens(opened), noting_runs(run):
                exec(compile(source.content, str(source.file), "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            self._failures[name] = error
            raise
        finally:
            unhashed.note(unhashed.EVERY_TASK, run, self.root)
            self.data_files[name] = project_files(opened, self.root)
            for file in self.data_files[name]:
                self._watch.digest(file)
        # A module may put another object in its place, to load its names lazily.
        module = self.modules[name] = self._started[name] = sys.modules.get(self._full_name(name), module)
        return module

    def _full_name(self, name: str) -> str:
        return f"{self._prefix}.{name}"

    def _new_module(self, name: str, source: Source) -> ModuleType:
        """With a true spec and path, by which `importlib.resources` and `pkgutil` find a package's files."""
        full_name, file = self._full_name(name), source.file and str(source.file)
        loader = importlib.machinery.SourceFileLoader(full_name, file) if file else None
        spec = importlib.machinery.ModuleSpec(full_name, loader, origin=file or None)
        spec.has_location = bool(file)
        if source.is_package:
            spec.submodule_search_locations = [
                str(base) for base in self._finder.bases(name) if self._watch.is_folder(base)
            ]
        module = importlib.util.module_from_spec(spec)
        vars(module)["__builtins__"] = self._builtins
        return module

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        if level:
            absolute = importlib.util.resolve_name("." * level + name, (globals or {}).get("__package__"))
            name = absolute.removeprefix(self._prefix).lstrip(".")
            if not name:
                raise ImportError("`from . import x` needs a package. Write `import x`.")
        elif not self._finder.owns(name):
            installed = self._import_installed(name, globals, locals, fromlist or ())
            return self._importlib if installed is importlib else installed
        module = self.load(name)
        if fromlist == []:  # only C code passes that, as pickle does for a class that was stored under its plain name
            self._offer_by_plain_name(name)
        for child in getattr(module, "__all__", ()) if "*" in (fromlist or ()) else fromlist or ():
            if not hasattr(module, child) and self._finder.locate(f"{name}.{child}"):
                self.load(f"{name}.{child}")
        return module if fromlist else self.load(name.partition(".")[0])

    def _offer_by_plain_name(self, name: str) -> None:
        """The caller will look in sys.modules. What it then uses of the project's code, no syntax shows."""
        if name not in sys.modules or sys.modules[name].__name__.startswith(_project.__name__):
            sys.modules[name] = self._started[name]
            self.register_alias(name)
        sources = map(self._finder.locate, list(self._started))
        unhashed.note(unhashed.EVERY_TASK, [each.file for each in sources if each and each.file], self.root)

    @cached_property
    def _importlib(self) -> ModuleType:
        """What project code gets for `importlib`, whose own `import_module` would not find the project's modules."""

        def import_module(name: str, package: str | None = None) -> ModuleType:
            is_relative = name.startswith(".") and package
            absolute = self.plain_names(importlib.util.resolve_name(name, package) if is_relative else name)
            if absolute[:1] in ("", ".") or not self._finder.owns(absolute):
                with self._noting_installed():
                    return importlib.import_module(name, package)
            return self.load(absolute)

        view = ModuleType("importlib")
        vars(view).update(vars(importlib), import_module=import_module, __getattr__=partial(getattr, importlib))
        return view

    def _import_installed(self, name: str, *arguments: Any) -> ModuleType:
        top = name.partition(".")[0]
        if top not in sys.modules and top not in sys.stdlib_module_names:
            drop_outdated_bytecode(top, self.root)
        try:
            with self._noting_installed():
                return builtins.__import__(name, *arguments)
        except ModuleNotFoundError:
            # Installing what is missing must make a new revision, in which Python looks again.
            for folder in filter(os.path.isabs, sys.path):
                self._watch.names(Path(folder))
            importlib.invalidate_caches()
            raise

    @contextmanager
    def _noting_installed(self) -> Iterator[None]:
        """An installed module reads and runs files only at its first import, so they must stay out of any hash."""
        opened, run = set[str](), set[str]()
        try:
            with noting_opens(opened, alone=True), noting_runs(run):
                yield
        finally:
            if opened or run:
                unhashed.note(unhashed.EVERY_TASK, opened, self.root)
                unhashed.note(unhashed.PACKAGE_USERS, run, self.root)

    def plain_names(self, text: str) -> str:
        """A message with modules named as the project's code names them."""
        return text.replace(f"{self._prefix}.", "")


def _claim_prefix(root: Path, owner: object) -> str:
    """A process's first revision has the same name in every command. No name is ever used again for other code, since a
    pool that a task left running, such as joblib's, would answer it with the old modules.
    """
    holder = ModuleType("")
    vars(holder).update(__path__=[], code=owner)
    stem = f"p{zlib.crc32(os.fsencode(root)):08x}"
    is_first = _first_claims.setdefault(stem, mark := object()) is mark
    token = f"{stem}_0"
    if not is_first or sys.modules.setdefault(f"{_project.__name__}.{token}", holder) is not holder:
        token = f"{stem}_{os.urandom(6).hex()}"
        sys.modules[f"{_project.__name__}.{token}"] = holder
    os.environ[_project.root_variable(token)] = str(root)
    holder.__name__ = f"{_project.__name__}.{token}"
    return holder.__name__


def owner_of(thing: Any) -> Any:
    """The owner of the namespace in which a function or a class was defined; None if it is not project code."""
    variables = getattr(thing, "__globals__", None) or getattr(sys.modules.get(thing.__module__), "__dict__", {})
    found = variables.get("__builtins__")
    return found.get(_OWNER) if isinstance(found, dict) else None
