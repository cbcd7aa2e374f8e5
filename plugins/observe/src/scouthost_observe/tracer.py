"""The tracer's own process, which follows every descendant of one child and reports their calls to a listener."""

from __future__ import annotations

import ctypes
import os
import re
import signal
import struct
import sys
import time
from typing import TYPE_CHECKING, NoReturn

from scouthost_observe.calls import ARCHITECTURES, CALLS, Machine
from scouthost_observe.decoding import Memory, decode
from scouthost_observe.seccomp import FOREIGN_CALL, install_filter

if TYPE_CHECKING:
    from scouthost import Listener, Use

_CONTINUE, _GET_EVENT_MESSAGE, _SEIZE, _LISTEN, _GET_SYSCALL_INFO = 7, 0x4201, 0x4206, 0x4208, 0x420E
_FORK, _VFORK, _CLONE, _EXEC, _SECCOMP, _STOP = 1, 2, 3, 4, 7, 128
# Without its tracer a filtered process can open no file, so all must die with it.
_EXIT_KILL = 1 << 20
_OPTIONS = _EXIT_KILL | sum(1 << event for event in (_FORK, _VFORK, _CLONE, _EXEC, _SECCOMP))
_THREADS_TOO = 0x40000000
# The end of `struct ptrace_syscall_info` at a seccomp stop: six arguments, and the filter's data.
_SYSCALL_INFO = struct.Struct("=32x6QI")
_OLDEST_KERNEL = (5, 3)
_SECONDS_AWAKE = 0.0003


def start_tracing(listener: Listener) -> bool:
    """Fork, and return in the child whether it is traced. The parent ends as the child does, and never returns."""
    if (machine := _supported_machine()) is None:
        return False
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        os.close(writing)
        is_attached = os.read(reading, 1) == b"1"
        os.close(reading)
        return is_attached and install_filter(machine)
    try:
        # A signal to the whole group is for the child. The tracer has to outlive it.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            signal.signal(number, signal.SIG_IGN)
        tree = _Tree(child, listener)
        os.write(writing, b"1" if tree.attach() else b"0")
        # The child's peers must see its pipes close when it closes them.
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        _exit_as(tree.follow())
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
        os._exit(70)


def try_tracing() -> NoReturn:
    """Exit with 0 if tracing works on this machine."""

    class Deaf:
        def touched(self, pid: int, use: Use, subject: str) -> None: ...
        def started(self, parent: int, child: int) -> None: ...
        def ended(self, pid: int) -> None: ...

    sys.exit(0 if start_tracing(Deaf()) and os.listdir("/") else 1)


class _Tree:
    def __init__(self, root: int, listener: Listener) -> None:
        self._root = root
        self._listener = listener
        self._known = {root}
        # New processes that stopped before their parent had told of them, each with its status.
        self._early: dict[int, int] = {}
        self._memory: Memory | None = None
        self._buffer = ctypes.create_string_buffer(128)
        self._ptrace = ctypes.CDLL(None).ptrace
        self._ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]
        self._ptrace.restype = ctypes.c_long

    def attach(self) -> bool:
        """Return False if ptrace is forbidden here, or the child has another tracer."""
        return bool(self._ptrace(_SEIZE, self._root, None, _OPTIONS) == 0)

    def follow(self) -> int:
        """Serve the tree until its root ends, and return the root's wait status."""
        while True:
            pid, status = _next_event()
            if os.WIFSTOPPED(status):
                self._serve(pid, status)
            elif pid == self._root:
                return status
            else:
                self._forget(pid)

    def _serve(self, pid: int, status: int) -> None:
        if pid not in self._known:
            self._early[pid] = status
            return
        event, number = status >> 16, os.WSTOPSIG(status)
        if event == _SECCOMP:
            self._report_call(pid)
        elif event in (_FORK, _VFORK, _CLONE):
            self._adopt(pid)
        elif event == _EXEC:
            self._close_memory()
        elif event == _STOP and number != signal.SIGTRAP:
            # The process was told to stop, and must stay stopped until it gets SIGCONT.
            self._ptrace(_LISTEN, pid, None, None)
            return
        # A stop without an event is a signal on its way to the process.
        self._ptrace(_CONTINUE, pid, None, 0 if event else number)

    def _adopt(self, parent: int) -> None:
        if self._ptrace(_GET_EVENT_MESSAGE, parent, None, self._buffer) == 0:
            child = int.from_bytes(self._buffer.raw[:8], "little")
            self._known.add(child)
            self._listener.started(parent, child)
            if child in self._early:
                self._serve(child, self._early.pop(child))

    def _forget(self, pid: int) -> None:
        self._known.discard(pid)
        self._early.pop(pid, None)
        self._close_memory()
        self._listener.ended(pid)

    def _report_call(self, pid: int) -> None:
        if self._ptrace(_GET_SYSCALL_INFO, pid, len(self._buffer), self._buffer) <= 0:
            return  # it was killed meanwhile
        *arguments, position = _SYSCALL_INFO.unpack_from(self._buffer)
        if position >= len(CALLS):
            cause = "a 32-bit program" if position == FOREIGN_CALL else "a program with a seccomp tracer of its own"
            self._listener.touched(pid, "hidden", f"it ran {cause}")
            return
        try:
            uses = list(decode(CALLS[position], arguments, self._memory_of(pid)))
        except PermissionError:
            uses = [("hidden", "it ran a program that hides its memory from tracers")]
        except (FileNotFoundError, ProcessLookupError):
            return  # it was killed meanwhile
        except OSError as error:
            uses = [("hidden", f"one of its paths could not be read ({error.strerror})")]
        for use, subject in uses:
            self._listener.touched(pid, use, subject)

    def _memory_of(self, pid: int) -> Memory:
        """Keep the last process's memory open, since one process usually makes many calls in a row."""
        if self._memory is None or self._memory.pid != pid:
            self._close_memory()
            self._memory = Memory(pid)
        return self._memory

    def _close_memory(self) -> None:
        if self._memory:
            self._memory.close()
            self._memory = None


def _next_event() -> tuple[int, int]:
    """Wait for a process to stop or end. Calls come in bursts, and waking from sleep costs more than serving one."""
    until = time.monotonic() + _SECONDS_AWAKE
    while time.monotonic() < until:
        pid, status = os.waitpid(-1, _THREADS_TOO | os.WNOHANG)
        if pid:
            return pid, status
        os.sched_yield()
    return os.waitpid(-1, _THREADS_TOO)


def _supported_machine() -> Machine | None:
    system = os.uname()
    kernel = tuple(int(number) for number in re.findall(r"\d+", system.release)[:2])
    if system.sysname != "Linux" or kernel < _OLDEST_KERNEL or sys.maxsize < 2**32 or not os.path.exists("/proc/self"):
        return None
    return next((machine for machine in ARCHITECTURES if machine == system.machine), None)


def _exit_as(status: int) -> NoReturn:
    """End as a process with this wait status did, so that whoever started us learns of the child's fate."""
    if os.WIFSIGNALED(status):
        number = os.WTERMSIG(status)
        if number != signal.SIGKILL:
            signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)
    os._exit(os.WEXITSTATUS(status))
