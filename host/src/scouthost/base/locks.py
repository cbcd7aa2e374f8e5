"""File locks that exclude threads and processes alike, and die with their holder."""

from __future__ import annotations

import errno
import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from scouthost.base.errors import explain_storage_fault, explaining_storage_faults

# NFS without its lock service answers ENOLCK; Lustre and some FUSE and SMB mounts answer with the others.
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)

# Descriptors belong to the process, so this set does too. A forked child that kept one would keep its lock alive.
_open_descriptors: set[int] = set()


def _close_inherited() -> None:
    for descriptor in _open_descriptors:
        with suppress(OSError):
            os.close(descriptor)
    _open_descriptors.clear()


os.register_at_fork(after_in_child=_close_inherited)


class FileLock:
    """An exclusive lock, held inside `with`. Its file exists only while it is held, or after its holder was killed.

    Args:
        path: The lock's file, in a folder that exists.
        while_waiting: Called between attempts; it may raise to give up.
    """

    def __init__(self, path: str | os.PathLike[str], while_waiting: Callable[[], object] | None = None) -> None:
        self._path = os.fspath(path)
        self._while_waiting = while_waiting
        self._descriptor = -1

    def __enter__(self) -> FileLock:
        pause = 0.001
        while not self.try_acquire():
            if self._while_waiting:
                self._while_waiting()
            time.sleep(pause)
            pause = min(pause * 2, 0.05)
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    @contextmanager
    def if_free(self) -> Iterator[bool]:
        """Hold the lock for a block unless someone else has it, and tell the block whether it is held."""
        try:
            yield self.try_acquire()
        finally:
            self.release()

    @explaining_storage_faults()
    def try_acquire(self) -> bool:
        """Take the lock if it is free."""
        descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        _open_descriptors.add(descriptor)
        try:
            self._flock(descriptor, fcntl.LOCK_EX)
            # The last holder may have removed the file between our open and our lock.
            if os.path.samestat(os.fstat(descriptor), os.stat(self._path)):
                self._descriptor = descriptor
        except (BlockingIOError, FileNotFoundError):
            pass
        finally:
            if self._descriptor != descriptor:
                _close(descriptor)
        return self._descriptor == descriptor

    def release(self) -> None:
        if self._descriptor in _open_descriptors:
            with suppress(OSError):  # a file left behind is harmless
                os.unlink(self._path)
            _close(self._descriptor)
        self._descriptor = -1

    def is_held(self) -> bool:
        """Return whether anyone holds the lock now."""
        try:
            descriptor = os.open(self._path, os.O_RDONLY)
        except FileNotFoundError:
            return False
        try:
            self._flock(descriptor, fcntl.LOCK_SH)
        except BlockingIOError:
            return True
        finally:
            os.close(descriptor)
        return False

    def _flock(self, descriptor: int, kind: int) -> None:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            raise explain_storage_fault(OSError(errno.ENOLCK, error.strerror, self._path)) from error


def _close(descriptor: int) -> None:
    _open_descriptors.discard(descriptor)
    os.close(descriptor)
