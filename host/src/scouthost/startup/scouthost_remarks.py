"""Telling an observer of what no system call shows, such as the use of a variable.

This also runs in the Pythons that a job starts, from version 3.8 on, so it imports little and nothing of scouthost.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

REMARKS = "/dev/null/scouthost/"

_LIBRARY = os.path.dirname(os.__file__)


def remark(text: str) -> None:
    """Ask after a path that cannot exist. That works from any thread or child, and is harmless when nobody observes."""
    if "\0" not in text:
        os.access(REMARKS + text[:1000], os.F_OK)


def is_installed(path: str) -> bool:
    """Return whether a path is, or lies in, a folder of installed packages."""
    return "/site-packages/" in f"{path}/" or "/dist-packages/" in f"{path}/"


def is_for_user(frame: FrameType | None, variable: str | None = None) -> bool:
    """Return whether a call serves the user's code or a plugin's, and not the host or a library that is starting up.

    As it starts, a library often copies the whole environment. Only a `variable` that it spells out counts then.
    """
    while frame:
        module, file = str(frame.f_globals.get("__name__")), str(frame.f_globals.get("__file__"))
        if module.startswith(("importlib._bootstrap", "_frozen_importlib", "scouthost.")):
            return False
        if module.startswith("scouthost_") or not (file.startswith(_LIBRARY) or is_installed(file)):
            return True
        # One that a library sets for itself is there in just those callers that have imported it, and says nothing.
        if variable and (variable.startswith("_") or frame.f_code.co_name == "setdefault"):
            variable = None
        if variable and is_installed(file) and variable in frame.f_code.co_consts:
            return True
        frame = frame.f_back
    return True  # a library's own thread


def watch_variables() -> None:
    class WatchedEnvironment(type(os.environ)):  # type: ignore[misc]
        def __getitem__(self, name: Any) -> Any:
            if isinstance(name, (str, bytes)) and is_for_user(sys._getframe().f_back, os.fsdecode(name)):
                remark(f"variable {os.fsdecode(name)}")
            return super().__getitem__(name)

        def __iter__(self) -> Any:
            if is_for_user(sys._getframe().f_back):
                remark("variable *")
            return super().__iter__()

    os.environ.__class__ = os.environb.__class__ = WatchedEnvironment
