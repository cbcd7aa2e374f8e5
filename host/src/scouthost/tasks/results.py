"""How results are stored: text, JSON, lines, bytes, a file, or a type that a plugin adds."""

from __future__ import annotations

import enum
import json
import os
import types
import typing
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_origin

import attrs

from scouthost.base.errors import TaskError
from scouthost.tasks.annotations import FindResultType, bare, is_optional, is_structure
from scouthost.tasks.context import Context
from scouthost.tasks.declare import Lines
from scouthost_hookspecs import ResultType

_PLAIN = (str, int, float, bool)


class Encoding(NamedTuple):
    """A result type that is small enough to pass through memory as bytes."""

    name: str
    extension: str
    encode: Callable[[Any], bytes]
    decode: Callable[[bytes], Any]
    textual: bool = True


Format = Encoding | ResultType


def _expect(value: Any, cls: type | tuple[type, ...], wanted: str) -> Any:
    if not isinstance(value, cls):
        raise TaskError(f"it returned {type(value).__name__}, but is annotated to return {wanted}. Change one of them.")
    return value


def _encode_text(value: Any) -> bytes:
    return str.encode(_expect(value, str, "str"), errors="surrogatepass")


def _decode_text(data: bytes) -> str:
    return data.decode(errors="surrogatepass")


def _encode_lines(value: Any) -> bytes:
    for line in _expect(value, (list, tuple), "Lines"):
        if "\n" in _expect(line, str, "a list of str"):
            raise TaskError("an item of its Lines result holds a newline. Return list[str] instead.")
    return _encode_text("".join(f"{line}\n" for line in value))


def _plain(value: Any) -> Any:
    if attrs.has(type(value)):
        return attrs.asdict(value, recurse=False)
    if is_structure(type(value)):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, os.PathLike):
        # Relative, or a replay in a copy of the project would lead into the original.
        context = Context.current()
        return context.host.access.relative(value) if context else os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    if hasattr(value, "model_dump"):  # pydantic's models
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}")


def _encode_json(value: Any) -> bytes:
    try:
        return _encode_text(json.dumps(value, ensure_ascii=False, default=_plain))
    except (TypeError, ValueError, RecursionError) as error:
        raise TaskError(f"its result is not JSON: {error}. Return plain data, or a file.") from None


def _copy_file(value: Any, target: Path) -> None:
    import shutil

    if os.path.isdir(_expect(value, (str, os.PathLike), "Path")):
        raise TaskError("a Path result is one file, not a folder. Write the files into context.files, and list them.")
    shutil.copyfile(value, target)


TEXT = Encoding("text", "", _encode_text, _decode_text)
JSON = Encoding("json", "json", _encode_json, lambda data: json.loads(_decode_text(data)))
LINES = Encoding("lines", "", _encode_lines, lambda data: _decode_text(data).split("\n")[:-1])
BYTES = Encoding("bytes", "", lambda value: bytes(_expect(value, (bytes, bytearray), "bytes")), bytes, textual=False)
FILE = ResultType("file", Path, "", _copy_file, lambda path: path)
BUILT_IN: Mapping[str, Format] = {format.name: format for format in (TEXT, JSON, LINES, BYTES, FILE)}


def format_of(annotation: Any, find: FindResultType) -> Format:
    """Return the format for a return annotation. Whatever is not otherwise known is JSON."""
    if annotation == Lines:
        return LINES
    cls = bare(annotation)
    # Only JSON can hold a None. For the plain classes, no plugin need be asked.
    if is_optional(annotation) or not isinstance(cls, type) or cls in (int, float, bool, dict, list):
        return JSON
    known: dict[type, Format] = {str: TEXT, bytes: BYTES, Path: FILE}
    return known.get(cls) or find(cls) or JSON


def load_result(format: Format, path: Path) -> Any:
    return format.decode(path.read_bytes()) if isinstance(format, Encoding) else format.load(path)


def check_returned(value: Any, annotation: Any) -> None:
    """Catch the plainest slips in a JSON result, such as a missing `return`, before it is cached."""
    origin = get_origin(annotation) or annotation
    if origin in (int, float, bool, list, dict) and (value is None or isinstance(value, str)):
        _expect(value, origin, origin.__name__)


def restore(value: Any, annotation: Any, root: Path) -> Any:
    """Rebuild from JSON what it cannot hold as such: classes, tuples, sets, paths, and keys that are not text."""
    if not needs_restoring(annotation):
        return value
    if _is_model(annotation):
        return annotation.model_validate(value)

    import cattrs

    def restore_named_tuple(items: list[Any], cls: Any) -> Any:
        hints = typing.get_type_hints(cls)
        return cls._make(map(converter.structure, items, (hints.get(name, Any) for name in cls._fields)))

    # What cannot be rebuilt stays as JSON has it. By itself, cattrs would refuse it, or force it into its annotation
    # and so make 2 of 2.7, or "None" of None.
    converter = cattrs.Converter(structure_fallback_factory=lambda _: _unchanged)
    converter.register_structure_hook_func(_is_mixed_union, _unchanged)
    converter.register_structure_hook_func(_is_named_tuple, restore_named_tuple)
    converter.register_structure_hook(Path, lambda path, _: root / path)
    for cls in _PLAIN:
        converter.register_structure_hook(cls, _restore_plain)
    try:
        return converter.structure(value, annotation)
    except Exception as error:
        faults = "; ".join(cattrs.transform_error(error))
        raise TaskError(f"A result does not fit the annotation {annotation}: {faults}. Change one of them.") from None


def needs_restoring(annotation: Any) -> bool:
    """Return whether `restore` has anything to do for a result of this annotation."""
    return _is_model(annotation) or _is_lost_in_json(annotation)


def _is_model(annotation: Any) -> bool:
    return hasattr(annotation, "model_validate")  # as pydantic's are


def _is_lost_in_json(annotation: Any) -> bool:
    """Return whether a value of this annotation comes back from JSON as something else."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin is typing.Literal:
        return False
    if origin is typing.Annotated:
        return _is_lost_in_json(arguments[0])
    if origin in (tuple, set, frozenset, Path) or isinstance(origin, enum.EnumType):
        return True
    if is_structure(origin) or _is_named_tuple(origin):
        return True
    has_other_keys = isinstance(origin, type) and issubclass(origin, Mapping) and arguments[:1] in ((int,), (float,))
    return has_other_keys or any(map(_is_lost_in_json, arguments))


def _is_named_tuple(annotation: Any) -> bool:
    return get_origin(annotation) is None and hasattr(annotation, "_fields") and hasattr(annotation, "_make")


def _is_mixed_union(annotation: Any) -> bool:
    """Return whether a union has members that JSON does not tell apart. cattrs tells classes by their fields."""
    if get_origin(annotation) not in (typing.Union, types.UnionType):
        return False
    members = set(get_args(annotation)) - {type(None)}
    return len(members) > 1 and not all(map(is_structure, members))


def _unchanged(value: Any, _: Any) -> Any:
    return value


def _restore_plain(value: Any, cls: type) -> Any:
    if cls not in _PLAIN:  # a subclass, such as an entity
        return cls(value)
    # A key is always text in JSON, whatever it was.
    return json.loads(value) if cls is not str and isinstance(value, str) else value
