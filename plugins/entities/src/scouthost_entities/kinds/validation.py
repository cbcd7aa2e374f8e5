"""Static checks of an entity file and of a property file. They read syntax trees, and run nothing."""

from __future__ import annotations

import ast
import keyword
import re
import warnings
from pathlib import Path
from typing import Any

from scouthost import Context, ParameterError, Resource, parse_python
from scouthost_entities.identifiers import IdentifierFile, Identifiers
from scouthost_entities.kinds.names import camel_case_like, class_name
from scouthost_entities.kinds.syntax import (
    BASES,
    Declaration,
    declarations,
    entity_bases,
    imported_names,
    may_be_entity,
)
from scouthost_entities.places import PROMOTED
from scouthost_entities.properties import DISPATCH_ALIASES, DISPATCH_TYPES, PROPERTY_NAME


def validate_resource(resource: Resource, context: Context) -> dict[str, Any]:
    review = _Review(resource, context)
    if resource.kind.name == "entity":
        review.check_entity()
    else:
        review.check_property()
    return {"ok": not review.reasons, "reasons": review.reasons, "warnings": review.warnings}


class _Review:
    def __init__(self, resource: Resource, context: Context) -> None:
        self.reasons: list[str] = []
        self.warnings: list[str] = []
        self._resource = resource
        self._context = context

    def check_entity(self) -> None:
        expected = self._check_type_name(self._resource.name)
        if expected:
            self._check_collisions(expected)
        if (tree := self._parse()) is None or expected is None:
            return
        classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
        if expected not in classes:
            found = f"It defines {', '.join(classes)}: rename the class or the file." if classes else "Add it."
            self.reasons.append(f"{self._resource.shown} must define `class {expected}(Entity):`. {found}")
            return
        self._check_base(classes[expected], tree)
        if others := [name for name in classes if name != expected]:
            self.warnings.append(f"It also defines {', '.join(others)}. Give each entity type a file of its own.")
        for declaration in declarations(tree):
            self._check_declaration(declaration)
        self._check_identifier_files(tree, expected)

    def check_property(self) -> None:
        type_name, _, name = self._resource.name.partition("/")
        if not name or "/" in name:
            last = self._resource.name.rpartition("/")[2]
            self.reasons.append(f"The path must be <Type>/<property>. Use path_rename to make it <Type>/{last}.")
            return
        if not re.fullmatch(PROPERTY_NAME, name):
            self.reasons.append(f"{name} is not a property name. Use path_rename to give it one like tag_palette.")
        expected = self._check_type_name(type_name)
        if (tree := self._parse()) is None or expected is None:
            return
        module = self._entity_module(expected)
        importing = f"`from entities.{module or type_name} import {expected}`"
        if module is None:
            self.warnings.append(f"There is no entity {type_name} yet, so this cannot load. Write it with path_write.")
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and (node.name == expected or entity_bases(node, tree)):
                self.reasons.append(
                    f"Line {node.lineno} defines the entity type {node.name}, which belongs in a file of the kind "
                    f"entity. Remove the class, and write {importing}."
                )
        self._check_declared(tree, expected, name, importing)

    def _check_declared(self, tree: ast.Module, expected: str, name: str, importing: str) -> None:
        found, imported = list(declarations(tree)), imported_names(tree)
        if not found:
            self.reasons.append(f'It declares no property. Put `@{expected}.property("single")` above `def {name}`.')
        elif name not in (names := [declaration.function.name for declaration in found]):
            self.warnings.append(f"It declares {', '.join(names)}, but its path says {name}. Rename one of them.")
        for declaration in found:
            self._check_declaration(declaration)
            if imported.get(declaration.owner, declaration.owner).rpartition(".")[2] != expected:
                self.reasons.append(
                    f"{declaration.function.name} is declared on {declaration.owner}, but the path says {expected}. "
                    f"Write @{expected}.property, or move the file with path_rename."
                )
            elif declaration.owner.partition(".")[0] not in imported and "*" not in imported:
                self.reasons.append(f"{declaration.owner} is not imported. Add {importing}.")

    def _check_declaration(self, declaration: Declaration) -> None:
        function, call = declaration.function, declaration.decorator
        given = call.args[0] if isinstance(call, ast.Call) and call.args else None
        if isinstance(given, ast.Constant) and given.value not in (*DISPATCH_TYPES, *DISPATCH_ALIASES):
            self.reasons.append(
                f"Line {call.lineno}: {given.value!r} is not a dispatch type. Use {', '.join(DISPATCH_TYPES)}."
            )
        if not re.fullmatch(PROPERTY_NAME, function.name):
            self.reasons.append(f"Line {function.lineno}: {function.name} is not a property name. Use snake_case.")
        if not (function.args.posonlyargs or function.args.args):
            self.reasons.append(
                f"Line {function.lineno}: {function.name} needs a first parameter, for the entity or the list. Add one."
            )

    def _check_type_name(self, name: str) -> str | None:
        expected = class_name(name)
        if expected is None or keyword.iskeyword(expected):
            self.reasons.append(
                f"{name} is not an entity name, which is one CamelCase word of letters and digits. "
                f"Use path_rename to make it {camel_case_like(name) if expected is None else 'another'}."
            )
            return None
        if expected != name:
            self.warnings.append(
                f"{name} is the legacy spelling of {expected}. It works, but prefer {expected}: use path_rename."
            )
        return expected

    def _check_collisions(self, expected: str) -> None:
        for other in self._entity_files():
            if other.stem != self._resource.name and class_name(other.stem) == expected:
                self.reasons.append(
                    f"{self._resource.name} and {self._context.host.access.relative(other)} both name the type "
                    f"{expected}. Delete or rename one of them."
                )

    def _check_base(self, node: ast.ClassDef, tree: ast.Module) -> None:
        if entity_bases(node, tree):
            return
        imported = imported_names(tree)
        bases = [ast.unparse(base) for base in node.bases]
        if missing := [base for base in bases if base in BASES and "*" not in imported]:
            self.reasons.append(f"{missing[0]} is not imported. Add `from scouthost_entities import {missing[0]}`.")
        elif not any(may_be_entity(base, imported, tree) for base in bases):
            self.reasons.append(
                f"{node.name} must subclass Entity or EntityWorkflow. Write `class {node.name}(Entity):`, after "
                "`from scouthost_entities import Entity`."
            )

    def _check_identifier_files(self, tree: ast.Module, expected: str) -> None:
        calls = [
            node
            for node in ast.walk(tree)
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(".add_identifiers")
        ]
        conventional = f"share/entity/{self._resource.name}.identifiers.tsv"
        if not calls and (self._context.root / conventional).is_file():
            self.warnings.append(f'{conventional} is not used. Add `{expected}.add_identifiers("{conventional}")`.')
        for call in calls:
            try:
                path = ast.literal_eval(call.args[0])
                options = {keyword.arg or "": ast.literal_eval(keyword.value) for keyword in call.keywords}
            except (ValueError, TypeError, IndexError):
                continue  # only running it could tell, which smoke does
            try:
                file = self._context.host.access.check_read(str(path))
                aliases = {alias: options.pop(alias, None) for alias in ("default", "name")}
                names = options.pop("formats", ())
                Identifiers().extended(IdentifierFile.declared(file, names, options), **aliases).check()
            except ParameterError as error:
                self.reasons.append(f"Line {call.lineno}: {error}")

    def _parse(self) -> ast.Module | None:
        shown, source = self._resource.shown, self._resource.read_bytes()
        try:
            with warnings.catch_warnings():
                # Only for this source: two threads in here at once can leave the filter in place.
                warnings.filterwarnings("ignore", module="<unknown>")
                compile(source, "<unknown>", "exec", dont_inherit=True)  # finds more than parsing does
            return parse_python(source)
        except (SyntaxError, ValueError) as error:
            line, message = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
            self.reasons.append(f"{shown}:{line} is not valid Python: {message}. Mend that line.")
        except (RecursionError, MemoryError):
            self.reasons.append(f"{shown} is nested too deeply for Python. Split the long expression.")
        return None

    def _entity_files(self) -> list[Path]:
        folders = ("share/entities", PROMOTED.format(workflow=self._context.host.project.name))
        return [file for folder in folders for file in sorted((self._context.root / folder).glob("*.py"))]

    def _entity_module(self, expected: str) -> str | None:
        return next((file.stem for file in self._entity_files() if class_name(file.stem) == expected), None)
