"""The errors that every door knows how to show."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from scouthost.base.wording import printable

_LONGEST_MESSAGE = 8000
_FREE_SPACE = "Free some space, and try again."
_STORAGE_FAULTS = {
    errno.ENOSPC: ("No space left: the disk is full", _FREE_SPACE),
    errno.EDQUOT: ("Your disk quota is used up", _FREE_SPACE),
    errno.EROFS: ("The file system is read-only", "Mount it for writing, or work in a copy on another disk."),
    errno.ENOLCK: (
        "The file system has no file locks",
        "Mount it with support for flock, or work in a copy on a local disk.",
    ),
}


class ScouthostError(Exception):
    """An error whose message is meant for the user: it names the cause and the cure."""

    def __str__(self) -> str:
        # A message that quotes a huge input must not flood a terminal or a model. Its end holds the cure.
        text, kept = super().__str__(), _LONGEST_MESSAGE // 2
        cut = len(text) - 2 * kept
        return f"{text[:kept]} [... {cut} characters ...] {text[-kept:]}" if cut > 100 else text


class ParameterError(ScouthostError):
    """The request was wrong. The CLI exits with 2."""


class AccessDenied(ParameterError):
    """A path or a tool lies outside what the caller was granted."""


class DefinitionError(ParameterError):
    """A task, a workflow or a plugin is declared in a way that the host cannot use."""


class TaskError(ScouthostError):
    """A task failed while it ran. The CLI exits with 1."""


class StorageError(TaskError, OSError):
    """The disk is full, read-only or without locks. It is still an `OSError`, with the system's `errno`."""


class Cancelled(BaseException):
    """The caller stopped the run. Like KeyboardInterrupt, it passes through `except Exception`."""


_BY_NAME = {cls.__name__: cls for cls in (AccessDenied, DefinitionError, ParameterError)}


class Failure(NamedTuple):
    """An error as a record keeps it, and as it travels between processes.

    Attributes:
        type: The name of its class, or None for a result that its task only marked as failed.
    """

    type: str | None
    message: str
    traceback: str | None

    @classmethod
    def of(cls, error: ScouthostError, traceback: str = "") -> "Failure":
        for name, error_class in _BY_NAME.items():
            if isinstance(error, error_class):
                return cls(name, str(error), traceback)
        return cls("TaskError", str(error), traceback)

    def as_error(self) -> ScouthostError:
        error = _BY_NAME.get(self.type or "", TaskError)(self.message)
        if self.traceback:
            error.add_note(self.traceback)
        return error


def explain_storage_fault(error: BaseException) -> BaseException:
    """Return a `StorageError` with the cause and the cure if the disk is at fault, and any other error as it is."""
    if isinstance(error, ScouthostError) or not isinstance(error, OSError) or error.errno not in _STORAGE_FAULTS:
        return error
    cause, cure = _STORAGE_FAULTS[error.errno]
    path = error.filename2 or error.filename  # of a rename's or a copy's two paths, the second is written
    place = f" (at {printable(str(path))})" if path else ""
    explained = StorageError(f"{cause}{place}. {cure}")
    explained.errno, explained.__cause__ = error.errno, error
    return explained


@contextmanager
def explaining_storage_faults() -> Iterator[None]:
    """Apply `explain_storage_fault` to whatever a block, or a decorated function, raises."""
    try:
        yield
    except OSError as error:
        if (explained := explain_storage_fault(error)) is error:
            raise
        raise explained from error
