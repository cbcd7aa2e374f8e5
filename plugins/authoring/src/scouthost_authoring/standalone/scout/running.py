"""Run a script, then call one of the functions that it registered, or describe them all."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import inspect
import json
import os
import sys
import traceback
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from . import registered
from .reading import default_entry


def call(source: bytes, file: str, name: str, inputs: dict[str, Any], forms: dict[str, str]) -> dict[str, Any]:
    """Return the function's `value`, or an `error`.

    `forms` names what JSON cannot tell: the inputs, and the `return`, that are a `path`, `bytes` or `text`.
    """
    root = Path.cwd()

    def work() -> dict[str, Any]:
        if name not in registered:
            raise LookupError(f"The script did not register {name} this time. Call scout.task({name}) unconditionally.")
        arguments = {key: _build(value, forms.get(key)) for key, value in inputs.items()}
        return {"value": _encode(_apply(registered[name], arguments), forms.get("return"), root)}

    return _after_script(source, file, work)


def describe(source: bytes, file: str) -> dict[str, Any]:
    """Return `tasks`, as `reading.read` does, and the `files` that define them; or an `error`."""

    def work() -> dict[str, Any]:
        codes = (getattr(inspect.unwrap(function), "__code__", None) for function in registered.values())
        tasks = [_describe(name, function) for name, function in registered.items()]
        return {"tasks": tasks, "files": [code.co_filename for code in codes if code]}

    return _after_script(source, file, work)


def _after_script(source: bytes, file: str, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    module.__file__, sys.argv[:] = file, [file]
    try:
        try:
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
        except SystemExit as ending:
            if ending.code not in (0, None):
                raise
        return work()
    except (Exception, SystemExit) as error:
        here = os.path.dirname(__file__) + os.sep
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(here)]
        message = f"{type(error).__name__}: {error}"
        print("Traceback (most recent call last):\n", *traceback.format_list(frames), message, sep="", file=sys.stderr)
        return {"error": message, "places": [(frame.filename, frame.lineno) for frame in frames]}


def _build(value: Any, form: str | None) -> Any:
    if value is None or form is None:
        return value
    if isinstance(value, list):
        return [_build(member, form) for member in value]
    return Path(value) if form == "path" else value.encode()


def _apply(function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    parameters = inspect.signature(function).parameters.values()
    positional = [
        arguments.pop(parameter.name, parameter.default)
        for parameter in parameters
        if parameter.kind is parameter.POSITIONAL_ONLY
    ]
    value = function(*positional, **arguments)
    if inspect.iscoroutine(value):
        import asyncio

        return asyncio.run(value)
    return value


def _encode(value: Any, form: str | None, root: Path) -> Any:
    if form == "bytes":
        return bytes(value.encode() if isinstance(value, str) else value or b"").decode("latin-1")
    plain = json.loads(json.dumps(value, default=lambda member: _plain(member, root)))
    if form == "text" and not isinstance(plain, str):
        return "" if plain is None else json.dumps(plain, ensure_ascii=False)
    return plain


def _plain(value: Any, root: Path) -> Any:
    if isinstance(value, Path) and value.is_relative_to(root):
        return str(value.relative_to(root))  # so that a replay still holds after the project has moved
    if isinstance(value, (os.PathLike, datetime.date, decimal.Decimal)):
        return str(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (set, frozenset)):
        return sorted(value)
    if isinstance(value, (Iterator, range)):
        return list(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    raise TypeError(f"the result holds a {type(value).__name__}. Return plain data, or declare `-> bytes` for bytes.")


def _describe(name: str, function: Callable[..., Any]) -> dict[str, Any]:
    def text(annotation: Any) -> str:
        if annotation is inspect.Parameter.empty:
            return ""
        return annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)

    signature = inspect.signature(function)
    parameters = []
    for parameter in signature.parameters.values():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        default = str(parameter.default) if isinstance(parameter.default, Path) else parameter.default
        described = {
            "name": parameter.name,
            "annotation": text(parameter.annotation),
            "has_default": parameter.default is not parameter.empty,
        }
        parameters.append(described | default_entry(default))
    doc, returns = inspect.getdoc(function) or "", text(signature.return_annotation)
    return {"name": name, "line": 1, "doc": doc, "returns": returns, "parameters": parameters}
