"""Describing an exception by where it arose in the user's code, without the host's own frames."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scouthost.base.errors import DefinitionError, ScouthostError, explain_storage_fault
from scouthost.base.paths import is_within
from scouthost.projects.interpreter import project_environment
from scouthost.startup.scouthost_remarks import is_installed

_HOST_FOLDER = os.path.dirname(os.path.dirname(__file__))


def describe_exception(error: BaseException, root: Path) -> str:
    """Return `file:line: Type: message`, with the calls that led there if there are several in the project."""
    frames = traceback.walk_tb(error.__traceback__)
    places = [_place(frame.f_code.co_filename, line, root) for frame, line in frames]
    error = explain_storage_fault(error)
    message = str(error) if isinstance(error, ScouthostError) else f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and (place := _place(error.filename or "", error.lineno or 1, root)):
        places.append(place)
        message = f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, ModuleNotFoundError):
        message += _import_cure(error.name or "", root)
    elif (
        isinstance(error, ImportError) and error.name in ("tasks", "helpers") and (root / f"{error.name}.py").is_file()
    ):
        message += f". Here {error.name} means the files of share/{error.name}, not {error.name}.py. Rename that."
    own = list(filter(None, places))
    callers = f" (reached from {', '.join(dict.fromkeys(own[-6:-1]))})" if len(own) > 1 else ""
    return f"{own[-1]}: {message}{callers}" if own else message


def format_traceback(error: BaseException) -> str:
    """Return the traceback from the task's own frame on."""
    frames = error.__traceback__
    while frames and frames.tb_next and is_within(frames.tb_frame.f_code.co_filename, _HOST_FOLDER):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def _place(file: str, line: int, root: Path) -> str | None:
    is_the_projects = is_within(file, str(root)) and not is_installed(file) and not is_within(file, _HOST_FOLDER)
    return f"{os.path.relpath(file, root)}:{line}" if is_the_projects else None


def _import_cure(name: str, root: Path) -> str:
    package, _, file = name.partition(".")
    if package in ("helpers", "tasks"):
        return f". Write share/{package}/{file.replace('.', '/') or '<file>'}.py, or mend the import."
    if environment := project_environment(root):
        return (
            f". The project's {environment.name} needs Python 3.11 or later to run tasks, so they run in {sys.prefix}. "
            "Install it there, or write a python_task."
        )
    how = " with `pip install -e .`" if (root / "src" / package).is_dir() else ""
    return f". Install it into {sys.prefix}{how}."


@contextmanager
def explaining_question(task: object, parameter: str | None, root: Path) -> Iterator[None]:
    """Turn what a task's effect function or `Dep.each` function raises into an error that names it."""
    try:
        yield
    except Exception as error:
        if isinstance(error, ScouthostError) and not isinstance(error, DefinitionError):
            raise
        role = "effect" if parameter is None else "Dep.each"
        raise DefinitionError(f"The {role} function of {task}: {describe_exception(error, root)}") from error
