"""From the raw arguments of a stopped call to what the process is about to do, and to which paths."""

from __future__ import annotations

import os
import socket
import struct
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from scouthost_observe.calls import Call, Subject

if TYPE_CHECKING:
    from scouthost import Use

_AT_FDCWD = -100
_RENAME_EXCHANGE = 2
_PATH_MAX = 4096
_MOST_ARGUMENTS = 256
_LONGEST_ARGUMENT = 128 * 1024


class Memory:
    """The memory of one stopped process."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self._descriptor = os.open(f"/proc/{pid}/mem", os.O_RDONLY)

    def close(self) -> None:
        os.close(self._descriptor)

    def read(self, address: int, size: int) -> bytes:
        """Return fewer bytes where the mapping ends, and none at a bad address, for which the call will fail too."""
        try:
            return os.pread(self._descriptor, size, address)
        except (OSError, OverflowError):
            return b""

    def text(self, address: int, longest: int = _PATH_MAX) -> str:
        data = self.read(address, 256)
        if b"\0" not in data:
            data = self.read(address, longest)
        return os.fsdecode(data.partition(b"\0")[0])

    def word(self, address: int) -> int:
        return int.from_bytes(self.read(address, 8), "little")


def decode(call: Call, arguments: Sequence[int], memory: Memory) -> Iterator[tuple[Use, str]]:
    """Yield each use that a call makes, with its subject."""
    extra = 0 if call.extra is None else arguments[call.extra]
    for subject in call.subjects:
        if path := _path_of(subject, arguments, memory):
            # openat2 takes its flags as the first field of a structure.
            uses = subject.uses or uses_of_open(memory.word(extra) if call.name == "openat2" else extra)
            for use in uses:
                yield use, path
    if call.name == "renameat2" and extra & _RENAME_EXCHANGE:
        first, second = (_path_of(subject, arguments, memory) for subject in call.subjects)
        if first and second:
            yield "move", second
            yield "replace", first
    elif call.name.startswith("execve"):
        yield "arguments", _command_line(extra, memory)
    elif call.name == "connect" and (address := _address(memory.read(extra, 110))):
        yield "connect", address


def uses_of_open(flags: int) -> tuple[Use, ...]:
    if flags & (os.O_PATH | os.O_DIRECTORY):
        return ("stat",)
    if flags & os.O_TRUNC or (flags & os.O_CREAT and flags & os.O_EXCL):
        return ("write",)
    if flags & os.O_WRONLY:
        return ("edit",)
    return ("read", "edit") if flags & (os.O_RDWR | os.O_CREAT) else ("read",)


def _path_of(subject: Subject, arguments: Sequence[int], memory: Memory) -> str | None:
    name = "" if subject.path is None else memory.text(arguments[subject.path])
    if name.startswith("/"):
        return name
    # A descriptor is a 32-bit integer, whatever the upper half of its register holds.
    descriptor = _AT_FDCWD if subject.descriptor is None else _signed(arguments[subject.descriptor])
    if not name and descriptor == _AT_FDCWD:
        return None
    try:
        start = os.readlink(f"/proc/{memory.pid}/" + ("cwd" if descriptor == _AT_FDCWD else f"fd/{descriptor}"))
    except FileNotFoundError:
        return None
    if not start.startswith("/") or start.endswith(" (deleted)"):  # a pipe, or a file without a name
        return None
    return f"{start.rstrip('/')}/{name}" if name else start


def _signed(register: int) -> int:
    return (register & 0x7FFFFFFF) - (register & 0x80000000)


def _command_line(address: int, memory: Memory) -> str:
    words = []
    for position in range(_MOST_ARGUMENTS):
        if not (pointer := memory.word(address + 8 * position)):
            break
        words.append(memory.text(pointer, _LONGEST_ARGUMENT))
    return " ".join(words)


def _address(raw: bytes) -> str | None:
    """Return `host:port`, or the path of a local socket that exists."""
    if len(raw) < 24:
        return None
    family, port = int.from_bytes(raw[:2], "little"), struct.unpack("!H", raw[2:4])[0]
    if family == socket.AF_INET:
        return f"{socket.inet_ntop(family, raw[4:8])}:{port}"
    if family == socket.AF_INET6:
        return f"[{socket.inet_ntop(family, raw[8:24])}]:{port}"
    path = os.fsdecode(raw[2:].partition(b"\0")[0])
    return path if family == socket.AF_UNIX and os.path.exists(path) else None
