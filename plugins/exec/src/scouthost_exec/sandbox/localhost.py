"""The localhost that a project's commands share: a network namespace with nothing in it but the loopback device.

There is no daemon. Whoever runs a command there keeps the namespace open, and says so with a locked file, whose name
tells the next launch where to find it in /proc. So it lasts exactly as long as somebody uses it.
"""

from __future__ import annotations

import fcntl
import glob
import json
import os
import re
import weakref
from contextlib import suppress
from typing import TYPE_CHECKING

from scouthost import FileLock, Process
from scouthost_exec.sandbox.bubblewrap import trusted_program

if TYPE_CHECKING:
    from scouthost import Host

_HOLDER = re.compile(r".*/localhost-(\d+)-(\d+)-(\d+)\.lock")
_GET_OWNING_USER_NAMESPACE = 0xB701
_LISTENING = "0A"


class Localhost:
    """A hold on the namespace, until `release`.

    Attributes:
        entry: What to put before a command line so that it runs there.
    """

    def __init__(self, nsenter: str, folder: str, network: int) -> None:
        user = fcntl.ioctl(network, _GET_OWNING_USER_NAMESPACE)
        here = f"/proc/{os.getpid()}/fd"
        self.entry = [nsenter, "--preserve-credentials", f"--user={here}/{user}", f"--net={here}/{network}", "--"]
        lock = FileLock(f"{folder}/localhost-{os.getpid()}-{network}-{os.fstat(network).st_ino}.lock")
        self._finalizer = weakref.finalize(self, _let_go, lock, network, user)
        while not lock.try_acquire():  # another launch may be testing whether it is held
            pass

    @classmethod
    def join(cls, host: Host, folder: str) -> Localhost | None:
        """Return a hold on the project's localhost, or None if nobody is using it."""
        for path in glob.glob(f"{glob.escape(folder)}/localhost-*.lock"):
            if not (holder := _HOLDER.fullmatch(path)):
                continue
            with suppress(OSError):
                if not FileLock(path).is_held():
                    if (left_over := FileLock(path)).try_acquire():
                        left_over.release()
                    continue
                link = f"/proc/{holder[1]}/fd/{holder[2]}"
                if os.readlink(link) == f"net:[{holder[3]}]" and (nsenter := trusted_program(host, "nsenter")):
                    return cls(nsenter, folder, os.open(link, os.O_RDONLY))
        return None

    @classmethod
    def join_or_make(cls, host: Host, folder: str, bubblewrap: str) -> Localhost | None:
        """As `join`, making it at need. Return None where this machine cannot enter a namespace."""
        with FileLock(f"{folder}/localhost.lock", host.caller.check_cancelled):
            if joined := cls.join(host, folder):
                return joined
            if not (nsenter := trusted_program(host, "nsenter")) or (network := _new_network(bubblewrap)) is None:
                return None
            made = cls(nsenter, folder, network)
            if made._read("/dev/null") is None:
                made.release()
                return None
            return made

    def has_listener(self, port: int) -> bool:
        """Return whether a server there accepts connections at a TCP port."""
        tables = (self._read(f"/proc/self/net/{table}") or "" for table in ("tcp", "tcp6"))
        sockets = (line.split() for table in tables for line in table.splitlines())
        return any(fields[1].endswith(f":{port:04X}") and fields[3] == _LISTENING for fields in sockets)

    def release(self) -> None:
        self._finalizer()

    def _read(self, file: str) -> str | None:
        process = Process([*self.entry, "/bin/sh", "-c", 'command -p cat "$0"', file], cwd="/", env={})
        return None if process.wait(30).exit_status else process.stdout.text()


def _new_network(bubblewrap: str) -> int | None:
    """Have bubblewrap make the namespace, which it may do where other programs may not, and return a descriptor."""
    (input_end, held_end), (told_end, telling_end) = os.pipe(), os.pipe()
    line = [bubblewrap, "--unshare-user", "--unshare-net", "--die-with-parent", "--ro-bind", "/", "/"]
    # bubblewrap tells the process's id before the loopback device is up, so the shell says when it has started.
    line += ["--info-fd", str(telling_end), "--", "/bin/sh", "-c", "echo; read never"]
    with open(held_end, "wb") as held, open(told_end, "rb") as told:
        try:
            process = Process(line, cwd="/", env={}, input=input_end, pass_fds=[telling_end])
        finally:
            os.close(input_end)
            os.close(telling_end)
        try:
            while not process.stdout.size and not process.drain(0.001):
                pass
            pid = json.loads(os.read(told.fileno(), 4096))["child-pid"]
            return os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
        except (OSError, ValueError, KeyError):
            return None
        finally:
            held.close()
            process.wait(10)


def _let_go(lock: FileLock, *descriptors: int) -> None:
    lock.release()
    for descriptor in descriptors:
        os.close(descriptor)
