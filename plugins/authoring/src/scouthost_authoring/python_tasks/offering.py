"""Making tasks of a project's scripts."""

import inspect
import types
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from scouthost import Context, ParameterError, ProjectCode, ScouthostError, Task, parse_python
from scouthost_authoring.python_tasks.annotations import NUMBER, Kind, kind_of, kind_of_parameter
from scouthost_authoring.python_tasks.script import Script
from scouthost_authoring.standalone.scout import reading

_KEYWORD = inspect.Parameter.KEYWORD_ONLY


def tasks_of(code: ProjectCode, files: list[Path]) -> list[Task[..., Any]]:
    """Return the tasks that some files register. One that cannot be read becomes a fault of the project."""
    tasks: list[Task[..., Any]] = []
    for file in files:
        script = Script(code.root, file, code.read(file) or b"")
        # Without the NULs, so that a script saved as UTF-16 is reported and not passed over.
        if b"scout" not in script.source.replace(b"\0", b""):
            continue  # a module that scripts import
        try:
            functions = _functions(code, script)
        except ScouthostError as error:
            code.faults.append(str(error) if str(error).startswith(script.shown) else f"{script.shown}: {error}")
            continue
        digest = reading.digest(script.source, reading.tree_of(script.source, parse_python))
        version = f"{digest}-{code.digest(tasks_of)}"
        tasks += [Task(_Function(script, function), function["name"], version=version) for function in functions]
    return tasks


def _functions(code: ProjectCode, script: Script) -> list[dict[str, Any]]:
    # Starting the project's interpreter would slow every load, so it is asked only about syntax that ours refuses.
    found = reading.read(script.source, parse_python)
    if "syntax_error" in found:
        found = script.read()
    if "syntax_error" in found:
        raise ParameterError(f"{script.shown}:{found['syntax_error']}")
    if found["tasks"] is None:
        found = script.describe_by_running()
        for file in found["files"]:
            code.read(file)  # so that an edit to a signature there reloads the project
    return list(found["tasks"])


class _Function:
    """Stands for a script's function: it has that signature, and calls it in the project's interpreter."""

    def __init__(self, script: Script, described: dict[str, Any]) -> None:
        self._script = script
        self._name: str = described["name"]
        self._forms: dict[str, str] = {}
        self._own_defaults: set[str] = set()
        parameters = [
            inspect.Parameter("_context", _KEYWORD, annotation=Context),
            *map(self._parameter, described["parameters"]),
        ]
        self.__signature__ = inspect.Signature(parameters, return_annotation=self._returns(described["returns"]))
        self.__doc__ = described["doc"]
        # The host finds a task's file and line on the code of the function that it wraps.
        place = compile("", str(script.file), "exec").replace(co_firstlineno=described["line"])
        self.__wrapped__ = types.FunctionType(place, {})

    def __call__(self, /, *, _context: Context, **inputs: Any) -> Any:
        given = {name: value for name, value in inputs.items() if value is not None or name not in self._own_defaults}
        answer = self._script.call(_context, self._name, given, self._forms)
        return answer["value"].encode("latin-1") if self._forms.get("return") == "bytes" else answer["value"]

    def _parameter(self, described: dict[str, Any]) -> inspect.Parameter:
        name, kind = described["name"], kind_of_parameter(described)
        if kind.form:
            self._forms[name] = kind.form
        default: Any = None if kind.is_optional or described["has_default"] else inspect.Parameter.empty
        if "default" in described and _fits(described["default"], kind.annotation):
            default = described["default"]
        elif described["has_default"]:
            self._own_defaults.add(name)
        annotation = kind.annotation | None if kind.is_optional else kind.annotation
        return inspect.Parameter(name, _KEYWORD, annotation=annotation, default=default)

    def _returns(self, annotation: str) -> Any:
        kind = kind_of(annotation)
        if kind == Kind(str, "bytes"):
            self._forms["return"] = "bytes"
            return bytes
        if kind in (Kind(str), kind_of("Path")):
            self._forms["return"] = "text"
            return str
        return Any


def _fits(default: Any, annotation: Any) -> bool:
    """Return whether the host would take a default as a value of that type."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is list:
        return isinstance(default, list) and all(_fits(member, arguments[0]) for member in default)
    if origin is Annotated:
        return isinstance(default, str) and bool(default)
    if annotation in (float, NUMBER):
        return type(default) in (int, float)
    if origin is dict:
        return isinstance(default, dict)
    if origin is Literal:
        return default in arguments
    return annotation is Any or type(default) is annotation
