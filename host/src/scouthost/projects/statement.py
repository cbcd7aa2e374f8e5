"""What is known of one top-level statement. `syntax` finds it out, and `parsed` keeps it between commands."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

Chain = tuple[str, ...]
"""A global name and the attributes taken from it: `helpers.text.clean` is three long."""

ANY_MODULE = "*"

Role = Literal["import", "definition", "effect", "inert"]


class Imported(NamedTuple):
    """One name that an import binds, the module that it loads, and the chain that the name stands for."""

    name: str
    module: str
    target: Chain


class Facts(NamedTuple):
    """Of a statement, without what cannot change a result: a task's docstring and options, and `Dep`s.

    Attributes:
        role: An effect runs for its own sake; what is inert, such as `Workflow(...)`, changes no result.
        digest: Of its syntax tree.
        binds: The globals that it gives a value, now or when it is called.
        uses: The globals that it mentions.
        runs: What it may call, and so change, while the module loads.
        imports: Its imports, at any depth.
        import_uses: How it uses the names that it imports for itself.
        altered: The globals that it stores into, or calls a method of only for the effect: `os.environ`, `random.seed`.
        is_declaration: Whether it is a `def` or a `class`.
        is_fixed: Whether it binds a value that other statements cannot alter: a plain function or a literal.
        rebinds: Whether it may give a new value to a name elsewhere, by `global` or through a module's attribute.
        is_dynamic: Whether it looks names up in a way that its syntax does not show.
        runs_a_file: Whether it loads Python code by its path.
        imported_by_text: The modules and packages that it may import by name, perhaps `ANY_MODULE`.
        folder_name: The path that all its literals spell, if they are few enough.
        file_names: Each path to a file that neighbouring literals could spell, as in `root / "data" / "a.csv"`.
    """

    role: Role
    digest: str
    binds: Sequence[str]
    uses: Sequence[Chain]
    runs: Sequence[Chain]
    imports: Sequence[Imported]
    import_uses: Sequence[Chain]
    altered: Sequence[str]
    is_declaration: bool
    is_fixed: bool
    rebinds: bool
    is_dynamic: bool
    runs_a_file: bool
    imported_by_text: Sequence[str]
    folder_name: str | None
    file_names: Sequence[str]

    @classmethod
    def from_json(cls, data: Sequence[Any]) -> Facts:
        role, digest, binds, uses, runs, imports, import_uses, *rest = data
        imported = [Imported(name, module, tuple(target)) for name, module, target in imports]
        uses, runs, import_uses = ([tuple(chain) for chain in chains] for chains in (uses, runs, import_uses))
        return cls(role, digest, binds, uses, runs, imported, import_uses, *rest)


class Statement:
    """A statement in its module. Two that read alike are still two."""

    def __init__(self, module: str, facts: Facts) -> None:
        self.module = module
        self.facts = facts
