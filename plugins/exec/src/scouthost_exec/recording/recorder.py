"""The process that stands between a command and its caller, as the command's tracer.

It starts for every command, so this folder's `keeper`, `reads` and `log` import nothing of the host. It runs outside
the sandbox, and therefore acts only on paths that the command itself may write.
"""

from __future__ import annotations

import ctypes
import json
import os
import signal
import sys
from typing import TYPE_CHECKING, Any, NoReturn

from scouthost_exec.recording.keeper import Keeper, files_open_for_writing
from scouthost_exec.recording.log import CALL_BEGINS, CALL_ENDS, TICK, Log, Scope
from scouthost_exec.recording.reads import Reads
from scouthost_observe import start_tracing

if TYPE_CHECKING:
    from scouthost import Use

_SET_PARENT_DEATH_SIGNAL = 1
_MOST_LINKS = 40
_CHANGES = ("write", "edit", "chmod", "replace", "move", "link")


def main() -> NoReturn:
    """Run the command that follows the settings on the command line."""
    settings, command = json.loads(sys.argv[1]), sys.argv[2:]
    # Without this a command would outlive a caller that is killed, since the sandbox's own parent is this process.
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    if not os.path.exists(f"/proc/{settings['caller']}"):
        sys.exit(1)
    listener = _Listener(Log(settings["folder"]), Scope(**settings["scope"]), settings["most_bytes"])
    if start_tracing(listener):
        listener.log.write("traced")
    if not settings["scope"]["wrappers"]:
        _stand_in_for_init()
    # Python ignores these, which a program would inherit; and it may have added a locale to the environment.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    with open("/proc/self/environ", "rb") as file:
        environment = dict(entry.split(b"=", 1) for entry in file.read().split(b"\0") if b"=" in entry)
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127)


def _stand_in_for_init() -> None:
    """Fork, and wait for the command in the parent, as a sandbox's first process does.

    The tracer ends with this process, and takes the whole tree along. So stopping it gives the others time to clean up.
    """
    if command := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(command, 0)[1])
        os._exit(status if status >= 0 else 128 - status)


class _Listener:
    """Passes each use of a path on to the keeper or to the notes of what was read."""

    def __init__(self, log: Log, scope: Scope, most_bytes: int) -> None:
        self.log = log
        self._keeper = Keeper(log, scope, most_bytes)
        self._reads = Reads(log, scope, self._keeper)
        self._scope = scope
        self._most_bytes = most_bytes
        self._pids: set[int] = set()
        # While bubblewrap sets the sandbox up, paths mean something else.
        self._programs_to_come = scope.wrappers + 1
        self._is_busy = False

    def touched(self, pid: int, use: Use, subject: str) -> None:
        if self._programs_to_come and use == "run":
            self._programs_to_come -= 1
            signal.signal(signal.SIGALRM, self._tick)
            signal.setitimer(signal.ITIMER_REAL, TICK, TICK)
        if self._programs_to_come:
            return
        self._pids.add(pid)
        if subject in (CALL_BEGINS, CALL_ENDS) and use == "stat":
            self._is_busy = True
            self._pass_mark(subject)
            self._is_busy = False
            return
        if use not in _CHANGES:
            self._reads.note(pid, use, subject)
            return
        self._is_busy = True
        self.log.note_change()
        path = _resolve(pid, subject, follow=use in ("write", "edit", "chmod"))
        self._reads.note_change(pid, use, path)
        self._keeper.before(use, path)
        self._is_busy = False

    def started(self, parent: int, child: int) -> None:
        self._pids.add(child)
        self._reads.started(parent, child)

    def ended(self, pid: int) -> None:
        self._pids.discard(pid)
        self._reads.ended(pid)

    def _pass_mark(self, mark: str) -> None:
        """Give each call of a session a recording of its own."""
        if mark == CALL_BEGINS:
            # No call that we see will announce a write to a file that an earlier call left open.
            for path in filter(os.path.isfile, files_open_for_writing(list(self._pids))):
                self._keeper.before("edit", path)
        elif following := self.log.go_on():
            self.log = following
            self.log.write("traced")
            self._keeper = Keeper(self.log, self._scope, self._most_bytes)
            self._reads.go_on(self.log, self._keeper)

    def _tick(self, *_: Any) -> None:
        self.log.beat()
        if not self._is_busy:
            self._is_busy = True
            self._keeper.settle(list(self._pids))
            self._is_busy = False


def _resolve(pid: int, path: str, *, follow: bool) -> str:
    """Return the real path as the process sees it. Its /tmp is not ours, so links are read through its root."""
    reached, pending, followed = "", path.rstrip("/").split("/")[::-1], 0
    while pending:
        name = pending.pop()
        if name == "..":
            reached = reached.rpartition("/")[0]
        elif name not in ("", "."):
            step = f"{reached}/{name}"
            target = _link_target(pid, step) if (pending or follow) and followed < _MOST_LINKS else None
            if target is None:
                reached = step
                continue
            followed += 1
            if target.startswith("/"):
                reached = ""
            pending += target.split("/")[::-1]
    return reached or "/"


def _link_target(pid: int, path: str) -> str | None:
    if path == "/proc/self":
        return None
    is_its_own = path.startswith("/proc/self/")
    try:
        return os.readlink(f"/proc/{pid}{path.removeprefix('/proc/self')}" if is_its_own else f"/proc/{pid}/root{path}")
    except OSError:
        return None
