"""A worker's watch on itself: for what no tracer can see, and in place of a tracer where there is none.

All of this changes the process for good, so it is only ever set up in a worker.
"""

from __future__ import annotations

import _posixsubprocess
import functools
import importlib
import os
import posix
import sys
import threading
from collections.abc import Callable, Container, Iterable, Iterator
from types import CodeType, FrameType
from typing import Any

from scouthost.observations.notebook import Notebook, Recorder, Report, fetch_report
from scouthost.startup.scouthost_remarks import is_for_user, is_installed, remark
from scouthost_hookspecs import Tracer, Use

_CHILD_EVENTS = ("subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.system", "os.exec")
# Parts of the standard library that open files from C.
_COMPILED_READERS = ("_sqlite3", "_ctypes", "_dbm", "_gdbm", "_tkinter")
_PATH_EVENTS: dict[str, tuple[tuple[Use, ...], ...]] = {
    "os.chdir": (("stat",),),
    "os.remove": (("write",),),
    "os.rmdir": (("write",),),
    "os.mkdir": (("edit",),),
    "os.chmod": (("edit",),),
    "os.truncate": (("read", "edit"),),
    "os.rename": (("read", "write"), ("write",)),
    "os.link": (("read",), ("write",)),
    "os.symlink": ((), ("write",)),
}


class Watch:
    """Starts the first tracer that works, which leaves the caller in a new process; else Python's audit hook.

    Attributes:
        method: The tracer's name, or `audit`.
        project_modules: The top-level names of the project's own modules, which the loader fills in.
    """

    def __init__(self, root: str, tracers: Iterable[Tracer]) -> None:
        traced_by = None
        for tracer in tracers:
            if tracer.start(Recorder(root)):
                traced_by = tracer.name
                break
        self.method = traced_by or "audit"
        self.project_modules: set[str] = set()
        self._root = root
        self._audit = None if traced_by else _Audit(root)
        self._run_while_loading: list[CodeType] | None = []
        self._watch_imports_by_name()
        sys.addaudithook(self._hear_of_reflection)

    def begin(self, *, in_fork: bool) -> None:
        """Forget all that came before. A fork gets notes of its own, which its descendants share."""
        if in_fork and self._audit is None:
            remark("begin")
        else:
            self.take()

    def take(self) -> Report:
        """Return what has been heard since `begin`."""
        return self._audit.take() if self._audit else fetch_report()

    def end_loading(self, analysed: Container[str]) -> None:
        """Note that loading is over, given the files of the modules whose syntax tells what they use.

        Any other code in the project's folder may use anything of those: what ran from a folder that was put on
        `sys.path`, such as `src`, and all that first runs from now on.
        """
        run, self._run_while_loading = self._run_while_loading or [], None
        for code in run:
            if code.co_filename not in analysed:
                self._hear_of_code(code)

    def _watch_imports_by_name(self) -> None:
        """Watch imports by name, which can take anything from a module. For a loaded one Python raises no event."""
        machinery: Any = importlib._bootstrap
        import_by_name = machinery._gcd_import

        def watched(name: str, package: str | None = None, level: int = 0) -> Any:
            top = str(package if level else name).partition(".")[0]
            if top in self.project_modules and is_for_user(sys._getframe().f_back):
                remark("reflection")
            return import_by_name(name, package, level)

        machinery._gcd_import = watched

    def _hear_of_reflection(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "pickle.find_class" and arguments[0].partition(".")[0] in self.project_modules:
            remark("reflection")
        elif event == "sys._getframe" and not (arguments and _module_of(arguments[0]) == __name__):
            # DuckDB, pandas and their like take a query's names from their caller's globals.
            self._hear_of_frame_request(sys._getframe().f_back)
        elif event == "exec" and isinstance(arguments[0], CodeType):
            self._hear_of_code(arguments[0])

    def _hear_of_code(self, code: CodeType) -> None:
        if not code.co_filename.startswith(f"{self._root}/") or is_installed(code.co_filename):
            return
        if self._run_while_loading is not None:
            self._run_while_loading.append(code)
        elif self._may_use_loaded_modules(code):
            remark("reflection")

    def _hear_of_frame_request(self, asker: FrameType | None) -> None:
        # The standard library looks at frames for its warnings and logs, but `inspect` does so for others.
        while asker and _module_of(asker) == "inspect":
            asker = asker.f_back
        top = _module_of(asker).partition(".")[0] if asker else "scouthost"
        if top not in sys.stdlib_module_names and not top.startswith("scouthost") and is_for_user(asker):
            remark("reflection")

    def _may_use_loaded_modules(self, code: CodeType) -> bool:
        folders = code.co_filename.removeprefix(self._root).split("/")[:-1]
        names = [*folders, *(name.partition(".")[0] for name in _names_in(code))]
        return any(name in self.project_modules and name in sys.modules for name in names)


class FirstEnvironment(dict[str, str]):
    """The variables that a worker began with. A job that checks a fact about one of them rests on it too."""

    def __contains__(self, name: object) -> bool:
        remark(f"variable {name}")
        return super().__contains__(name)

    def __iter__(self) -> Iterator[str]:
        remark("variable *")
        return super().__iter__()


class _Audit:
    """What Python itself can tell. Where compiled code or another process had a hand, it says that it cannot know."""

    def __init__(self, root: str) -> None:
        self._notebook = Notebook(root)
        self._state = threading.local()
        self._own_modules = set(sys.modules)
        sys.addaudithook(self._hear)
        for name in ("stat", "lstat", "access", "readlink", "open"):
            self._watch_function(name)
        # Python 3.13's pathlib has imported `glob`, which keeps a reference of its own to this one.
        globber: Any = getattr(sys.modules.get("glob"), "_StringGlobber", None)
        if hasattr(globber, "lstat"):
            globber.lstat = staticmethod(os.lstat)
        self._watch_scandir()
        self._watch_spawning()

    def take(self) -> Report:
        if any(map(_is_compiled_reader, sys.modules.keys() - self._own_modules)):
            remark("untraced")
        return self._notebook.take()

    def _note(self, use: Use, path: Any) -> None:
        if not isinstance(path, int) and not getattr(self._state, "is_noting", False):
            self._state.is_noting = True  # the notebook looks at the file too
            try:
                self._notebook.note(use, os.path.join(os.getcwd(), os.fsdecode(path or ".")))
            finally:
                self._state.is_noting = False

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            for use in _uses_of_open(arguments[2]):
                self._note(use, arguments[0])
        elif event in ("os.listdir", "os.scandir"):
            self._note("list", arguments[0])
        elif event in _PATH_EVENTS:
            for uses, path in zip(_PATH_EVENTS[event], arguments, strict=False):
                for use in uses:
                    self._note(use, path)
        elif event in _CHILD_EVENTS:
            remark("untraced")
            remark("variable *")
        elif event == "socket.connect":
            self._notebook.note("connect", ":".join(map(str, arguments[1][:2])))

    def _watch_function(self, name: str) -> None:
        """Watch a function of `os` that raises no audit event, or none that names the folder where a path starts."""
        function: Callable[..., Any] = getattr(os, name)

        @functools.wraps(function)
        def watched(path: Any, *arguments: Any, **options: Any) -> Any:
            if options.get("dir_fd") is not None:
                remark("untraced")
            elif name != "open" and isinstance(path, str | bytes | os.PathLike):
                self._note("stat", path)
            return function(path, *arguments, **options)

        for module in (os, posix):
            setattr(module, name, watched)
        for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if function in able:
                able.add(watched)

    def _watch_spawning(self) -> None:
        """Watch the call by which process pools start their children, which raises no audit event."""
        fork_exec = _posixsubprocess.fork_exec

        def watched(*arguments: Any) -> int:
            self._hear("os.spawn", ())
            return fork_exec(*arguments)

        _posixsubprocess.fork_exec = watched

    def _watch_scandir(self) -> None:
        """Count the metadata of every entry of a listing, since an entry's own `stat` cannot be watched."""
        scandir = os.scandir

        @functools.wraps(scandir)
        def watched(path: Any = ".") -> Any:
            if isinstance(path, str | os.PathLike) and not getattr(self._state, "is_noting", False):
                for name in os.listdir(path):
                    self._note("stat", os.path.join(path, name))
            return scandir(path)

        os.scandir = watched
        os.supports_fd.add(watched)


def _uses_of_open(flags: int) -> tuple[Use, ...]:
    if flags & (os.O_TRUNC | os.O_EXCL):
        return ("write",)
    if flags & os.O_WRONLY:
        return ("edit",)
    return ("read", "edit") if flags & os.O_RDWR else ("read",)


def _is_compiled_reader(name: str) -> bool:
    if name in sys.stdlib_module_names:
        return name in _COMPILED_READERS
    return str(getattr(sys.modules.get(name), "__dict__", {}).get("__file__")).endswith(".so")


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
