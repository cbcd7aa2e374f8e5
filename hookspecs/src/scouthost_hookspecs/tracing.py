"""Watching what a tree of processes does to files."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, Protocol

import attrs

from scouthost_hookspecs.shown import Shown

Use = Literal[
    "read", "stat", "list", "run", "write", "edit", "chmod", "replace", "move", "link", "arguments", "connect", "hidden"
]
"""What a process is about to do.

These come with an absolute path:

- `read` opens a file for its content, `stat` asks only for metadata, and `list` reads a folder's names.
- `run` starts a program.
- `write` gives a file a whole new content, `edit` changes it in place or makes a folder, and `chmod` sets a mode. All
  three follow a symbolic link, and reach a file's other hard links.
- `replace` removes a name, or makes it stand for something else.
- `move` takes what a name stands for elsewhere, and `link` gives it a second name. A `replace` of the new name follows.

`arguments` comes with the command line of a `run`, and `connect` with a network address. `hidden` says that the process
did something that could not be seen, and comes with the reason.
"""


class Listener(Protocol):
    """Hears of a traced tree, in the tracer's process. A thread counts as a process, under its own id."""

    def touched(self, pid: int, use: Use, subject: str) -> None:
        """Called while the process is stopped, before its call takes effect. The call may yet fail."""

    def started(self, parent: int, child: int) -> None:
        """Called before the child does anything."""

    def ended(self, pid: int) -> None:
        """Called when a process is gone."""


@attrs.frozen(eq=False, repr=False)
class Tracer(Shown):
    """A way to watch a process and all its descendants.

    Attributes:
        name: Recorded with each job that it observed.
        start: Called in a process that has one thread. If it can trace here, it forks and returns True in the child,
            while the parent tells the listener of that child and exits as it does. Otherwise it returns False.
    """

    name: str
    start: Callable[[Listener], bool]
