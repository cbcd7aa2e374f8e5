"""The system calls that name a path or an address: their numbers on each machine, and what their arguments mean."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from scouthost import Use


Machine = Literal["x86_64", "aarch64"]

ARCHITECTURES: dict[Machine, int] = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
"""How seccomp names each machine's own 64-bit calls."""

IO_URING_SETUP = 425


class Subject(NamedTuple):
    """A file that a call names, by the positions of the call's arguments.

    Attributes:
        uses: What the call does to it. An open has none, since its flags tell.
        path: None if the descriptor itself is meant.
        descriptor: Of the folder in which a relative path starts; None for the working directory.
    """

    uses: tuple[Use, ...]
    path: int | None
    descriptor: int | None = None


class Call(NamedTuple):
    """One system call.

    Attributes:
        x86_64: Its number there.
        aarch64: Its number there; None for an old call that this machine never had.
        subjects: The files that it names.
        extra: The position of an open's or a rename's flags, of a program's arguments, or of an address.
        at_flags: The position of flags in which `AT_EMPTY_PATH` makes it an `fstat`, which needs no stop.
    """

    name: str
    x86_64: int
    aarch64: int | None
    subjects: tuple[Subject, ...] = ()
    extra: int | None = None
    at_flags: int | None = None

    def number_on(self, machine: Machine) -> int | None:
        return self.x86_64 if machine == "x86_64" else self.aarch64


def _path(*uses: Use, position: int = 0) -> tuple[Subject]:
    return (Subject(uses, position),)


def _at(*uses: Use, position: int = 0) -> tuple[Subject]:
    return (Subject(uses, position + 1, position),)


def _descriptor(*uses: Use) -> tuple[Subject]:
    return (Subject(uses, None, 0),)


# The filter tests these in order, so the most frequent come first.
CALLS = (
    Call("newfstatat", 262, 79, _at("stat"), at_flags=3),
    Call("openat", 257, 56, _at(), extra=2),
    Call("statx", 332, 291, _at("stat"), at_flags=2),
    Call("open", 2, None, _path(), extra=1),
    Call("openat2", 437, 437, _at(), extra=2),
    Call("creat", 85, None, _path("write")),
    Call("stat", 4, None, _path("stat")),
    Call("lstat", 6, None, _path("stat")),
    Call("access", 21, None, _path("stat")),
    Call("faccessat", 269, 48, _at("stat")),
    Call("faccessat2", 439, 439, _at("stat")),
    Call("readlink", 89, None, _path("stat")),
    Call("readlinkat", 267, 78, _at("stat")),
    Call("chdir", 80, 49, _path("stat")),
    Call("getxattr", 191, 8, _path("stat")),
    Call("lgetxattr", 192, 9, _path("stat")),
    Call("getdents", 78, None, _descriptor("list")),
    Call("getdents64", 217, 61, _descriptor("list")),
    Call("execve", 59, 221, _path("run"), extra=1),
    Call("execveat", 322, 281, _at("run"), extra=2),
    Call("unlink", 87, None, _path("replace")),
    Call("unlinkat", 263, 35, _at("replace")),
    Call("rmdir", 84, None, _path("replace")),
    Call("rename", 82, None, _path("move") + _path("replace", position=1)),
    Call("renameat", 264, 38, _at("move") + _at("replace", position=2)),
    Call("renameat2", 316, 276, _at("move") + _at("replace", position=2), extra=4),
    Call("link", 86, None, _path("link") + _path("replace", position=1)),
    Call("linkat", 265, 37, _at("link") + _at("replace", position=2)),
    Call("symlink", 88, None, _path("replace", position=1)),
    Call("symlinkat", 266, 36, _at("replace", position=1)),
    Call("mkdir", 83, None, _path("edit")),
    Call("mkdirat", 258, 34, _at("edit")),
    Call("mknod", 133, None, _path("edit")),
    Call("mknodat", 259, 33, _at("edit")),
    Call("truncate", 76, 45, _path("read", "edit")),
    Call("chmod", 90, None, _path("chmod")),
    Call("fchmod", 91, 52, _descriptor("chmod")),
    Call("fchmodat", 268, 53, _at("chmod")),
    Call("fchmodat2", 452, 452, _at("chmod")),
    Call("connect", 42, 203, extra=1),
)
