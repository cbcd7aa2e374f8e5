"""From the text of a script's annotation to a type that the host can check."""

import ast
from typing import Any, Literal, NamedTuple

from scouthost import InputPath, parse_python


class Kind(NamedTuple):
    """What an annotation asks for.

    Attributes:
        annotation: The host's type for it.
        form: `path` or `bytes`, if the script's process must make that of the JSON.
        is_optional: Whether it admits None.
        is_known: False where text stands in for a type that cannot be passed.
    """

    annotation: Any
    form: str | None = None
    is_optional: bool = False
    is_known: bool = True


NUMBER = float | int
"""A schema shows only the first member of a union, so that is the wider one."""

_UNKNOWN = Kind(str, is_known=False)
_LISTS = ("list", "List", "Sequence")
_BY_NAME = {
    "str": Kind(str),
    "int": Kind(int),
    "float": Kind(float),
    "bool": Kind(bool),
    "bytes": Kind(str, "bytes"),
    "Path": Kind(InputPath, "path"),
    **dict.fromkeys(_LISTS, Kind(list[Any])),
    **dict.fromkeys(("dict", "Dict", "Mapping"), Kind(dict[str, Any])),
}


def kind_of_parameter(described: dict[str, Any]) -> Kind:
    """Without an annotation, a plain default tells the type: as text, `false` would be true."""
    plain = {bool: "bool", int: "int", float: "float", str: "str"}
    return kind_of(described["annotation"] or plain.get(type(described.get("default")), ""))


def kind_of(annotation: str) -> Kind:
    try:
        (statement,) = parse_python(annotation.strip()).body
        return _kind(statement.value) if isinstance(statement, ast.Expr) else _UNKNOWN
    except (SyntaxError, ValueError):
        return _UNKNOWN


def _kind(node: ast.expr) -> Kind:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return kind_of(node.value)
    if isinstance(node, ast.BinOp):
        return _union([node.left, node.right])
    if not isinstance(node, ast.Subscript):
        return _BY_NAME.get(_last_name(node), _UNKNOWN)
    name, arguments = _last_name(node.value), node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    generic: Any = list if name in _LISTS else Literal  # mypy refuses to subscript either with a variable
    if name in _LISTS:
        item = _kind(arguments[0])
        return Kind(generic[item.annotation], item.form, is_known=item.is_known)
    if name == "Literal":
        return Kind(generic[tuple(map(ast.literal_eval, arguments))])
    if name in ("Optional", "Union"):
        return _union([*arguments, ast.Constant(None)] if name == "Optional" else arguments)
    return _kind(arguments[0]) if name == "Annotated" else _BY_NAME.get(name, _UNKNOWN)


def _union(members: list[ast.expr]) -> Kind:
    kinds = [_kind(member) for member in members if _last_name(member) not in ("None", "NoneType")]
    is_optional = len(kinds) < len(members) or any(kind.is_optional for kind in kinds)
    if [kind.annotation for kind in kinds] in ([int, float], [float, int]):
        return Kind(NUMBER, is_optional=is_optional)
    return (kinds[0] if len(kinds) == 1 else _UNKNOWN)._replace(is_optional=is_optional)


def _last_name(node: ast.expr) -> str:
    return ast.unparse(node).rpartition(".")[2]
