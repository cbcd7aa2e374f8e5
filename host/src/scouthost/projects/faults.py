"""Describing an exception by where it arose in the user's code, without the host's own frames."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from types import TracebackType

from scouthost.access import is_within
from scouthost.errors import ScouthostError, explain_storage_fault


def describe_exception(error: BaseException, root: Path) -> str:
    """`file:line: Type: message`, with the calls that led there if there are several in the project."""
    places = _places(error.__traceback__, root)
    error = explain_storage_fault(error)
    message = str(error) if isinstance(error, ScouthostError) else f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and error.filename and is_within(error.filename, str(root)):
        places.append(f"{os.path.relpath(error.filename, root)}:{error.lineno or 1}")
        message = f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, ModuleNotFoundError):
        message += _import_cure(error.name or "", root)
    elif isinstance(error, ImportError) and (name := (error.name or "").rpartition(".")[2]) in ("tasks", "helpers"):
        hidden = (root / f"{name}.py").is_file()
        message += f". Here {name} means the files of share/{name}, not {name}.py. Rename that." if hidden else ""
    callers = f" (reached from {', '.join(dict.fromkeys(places[-6:-1]))})" if len(places) > 1 else ""
    return f"{places[-1]}: {message}{callers}" if places else message


def other_environment(root: Path) -> Path | None:
    """The project's own virtual environment, unless scouthost runs in it."""
    found = (root / name for name in (".venv", "venv") if (root / name / "pyvenv.cfg").is_file())
    return next((each for each in found if each.resolve() != Path(sys.prefix).resolve()), None)


def _places(traceback: TracebackType | None, root: Path) -> list[str]:
    places = []
    while traceback:
        frame = traceback.tb_frame
        if str(frame.f_globals.get("__name__")).startswith("scouthost._project."):
            places.append(f"{os.path.relpath(frame.f_code.co_filename, root)}:{traceback.tb_lineno}")
        traceback = traceback.tb_next
    return places


def _import_cure(name: str, root: Path) -> str:
    package, _, file = name.partition(".")
    if name.startswith("scouthost._project."):
        return (
            ". Here `__name__` is a private name: write the plain one, or install the project with `pip install -e .`."
        )
    if package in ("helpers", "tasks"):
        return f". Write share/{package}/{file.replace('.', '/') or '<file>'}.py, or mend the import."
    if any((root / name.replace(".", "/")).parent.glob(f"{name.rpartition('.')[2]}.*so")):
        return (
            f". It is compiled, so install the project into scouthost's environment ({sys.prefix}): `pip install -e .`."
        )
    if (root / f"{package}.py").is_file() or (root / package / "__init__.py").is_file():
        return ". The project's own modules are found only by its own import statements and `import_module` calls."
    if (root / "src" / package).is_dir():
        return f". Install the project into scouthost's environment ({sys.prefix}) with `pip install -e .`."
    if environment := other_environment(root):
        return (
            f". Project code runs in scouthost's environment ({sys.prefix}), not in the project's {environment.name}. "
            f"Install scouthost into {environment.name}, or write a python_task."
        )
    return f". Install it into scouthost's environment ({sys.prefix})."
