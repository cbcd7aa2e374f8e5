"""Noticing, through an audit hook, which files Python code reads or runs, and which folders it lists."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from scouthost import _project
from scouthost.access import is_within
from scouthost.state import STATE_FOLDERS

_IMPORTERS = ("importlib._", "importlib.metadata", "_frozen_importlib", "zipimport", "pkgutil")
_opened: ContextVar[set[str] | None] = ContextVar("opened", default=None)
# The files that have run, and the modules of the classes that were unpickled.
_run: ContextVar[tuple[set[str], set[str]] | None] = ContextVar("run", default=None)


@contextmanager
def noting_opens(into: set[str] | None, *, alone: bool = False) -> Iterator[None]:
    """Add the absolute path of each file that this thread reads to a set; None notes nothing.

    An enclosing use hears of those files too, unless `alone`.
    """
    if into is not None:
        _install_hook()
    token = _opened.set(into)
    try:
        yield
    finally:
        _opened.reset(token)
        if into and not alone and (enclosing := _opened.get()) is not None:
            enclosing |= into


@contextmanager
def noting_runs(into: set[str]) -> Iterator[None]:
    """Add to a set the files of the code that this thread imports, runs or unpickles, unheard by an enclosing use."""
    _install_hook()
    token = _run.set((into, unpickled := set[str]()))
    try:
        yield
    finally:
        _run.reset(token)
        # Only now, since an object's methods may have imported more.
        into.update(file for module in unpickled for file in _project.files_behind(module))


def project_files(opened: Iterable[str], root: Path) -> list[Path]:
    """Of the opened paths, the project's own files: not the host's state, nor an environment kept in the project."""
    prefixes = (prefix for prefix in (sys.prefix, sys.base_prefix) if not is_within(str(root), prefix))
    others = (*prefixes, *(f"{root}/{folder}" for folder in STATE_FOLDERS))
    inside = (path for path in opened if is_within(path, str(root)))
    return [Path(path) for path in sorted(inside) if not any(is_within(path, other) for other in others)]


@functools.cache
def _install_hook() -> None:
    # An audit hook cannot be removed, so there is one for the process, idle unless the variable is set.
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("open", "os.listdir", "os.scandir") and (opened := _opened.get()) is not None:
        path, flags = arguments[0] or ".", arguments[2] if event == "open" else 0
        reads = not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL | os.O_DIRECTORY)
        is_importing = str(sys._getframe(1).f_globals.get("__name__")).startswith(_IMPORTERS)
        # Whoever searches sys.path tries its entries that are no paths too, but only the first time.
        is_path_hook = path in sys.path and not os.path.lexists(path)
        if reads and not isinstance(path, int) and not is_importing and not is_path_hook:
            opened.add(os.path.abspath(os.fsdecode(path)))
    elif event == "exec" and (run := _run.get()) is not None:
        # The project's own modules are run by its namespace, and count in the hash.
        is_hashed = sys._getframe(1).f_globals.get("__name__") == "scouthost.projects.namespace"
        if not is_hashed and not (file := getattr(arguments[0], "co_filename", "<")).startswith("<"):
            run[0].add(os.path.abspath(file))
    elif event == "pickle.find_class" and (run := _run.get()) is not None:
        run[1].add(arguments[0])
