"""Identifier files, whose columns are formats, and translation between those formats."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from scouthost import ParameterError, is_settled, name_some, stamp_of, suggest
from scouthost_tsv import identifier_map, match_field, read_header, read_rows

if TYPE_CHECKING:
    import polars as pl

Warn = Callable[[str], None]

FILE_OPTIONS = ("sep", "sep2", "header_hash", "encoding", "sheet", "skip", "quoted")
_EXAMPLES = 5


class IdentifierFile(NamedTuple):
    """A table of identifiers, with any names that replace those in its header, and the options that open it."""

    path: Path
    names: tuple[str, ...] = ()
    options: Mapping[str, Any] = {}

    @classmethod
    def declared(cls, path: Path, names: Any, options: Mapping[str, Any]) -> IdentifierFile:
        """Return the file that the arguments of `add_identifiers` describe."""
        if isinstance(names, str) or not isinstance(names, Iterable):
            raise ParameterError(f"formats must be a list with a name for each column, not {names!r}.")
        for name in options:
            if name not in FILE_OPTIONS:
                raise ParameterError(f"add_identifiers has no option {name}. {suggest(name, FILE_OPTIONS)}")
        return cls(path, tuple(names), options)

    @property
    def _dialect(self) -> dict[str, Any]:
        return {"sep": "auto", **self.options}

    def formats(self) -> tuple[str, ...]:
        if not self.path.is_file():
            raise ParameterError(f"The identifier file {self.path} does not exist. Create it, or mend its path.")
        columns = self.names or read_header(self.path, **self._dialect).columns
        if len(columns) < 2:
            raise ParameterError(
                f"The identifier file {self.path.name} needs a header that names two or more formats, such as "
                "`#ID<tab>Name`. Save it so, or tell add_identifiers how to read it, as with `sep`."
            )
        return tuple(columns)

    def table(self, warn: Warn) -> Path | pl.DataFrame:
        """Return what `identifier_map` takes. Given a path, it reads the rows only if the translation needs them."""
        self.formats()
        if not self.names and not self.options:
            return self.path
        rows = read_rows(self.path, warn=warn, **self._dialect)
        if self.names and len(self.names) != rows.width:
            raise ParameterError(
                f"{self.path.name} has {rows.width} columns, but formats names {len(self.names)}. Name each one."
            )
        return rows.rename(dict(zip(rows.columns, self.names, strict=False)))


class _Translation(NamedTuple):
    """One translation, held in memory."""

    target: str
    first: dict[str, str]
    ambiguous: set[str]
    warnings: list[str]


class Identifiers:
    """Identifier files that translate together."""

    def __init__(self, files: Sequence[IdentifierFile] = (), aliases: Mapping[str, str] | None = None) -> None:
        self.files = tuple(files)
        self._aliases = aliases or {}
        self._translations: dict[tuple[str | None, str], tuple[object, _Translation]] = {}

    def extended(self, file: IdentifierFile, **aliases: str | None) -> Identifiers:
        given = {alias: format for alias, format in aliases.items() if format}
        return Identifiers((*self.files, file), {**self._aliases, **given})

    @property
    def formats(self) -> list[str]:
        return list(dict.fromkeys(format for file in self.files for format in file.formats()))

    def check(self) -> None:
        """Raise unless each file has a usable header, with the formats that `default` and `name` stand for."""
        for alias in {"default", *self._aliases} if self.files else ():
            self.resolve(alias)

    def find(self, name: str) -> str | None:
        """Return the format that a column holds: `Gene` and `Target (Gene)` find each other."""
        return match_field(name, self.formats)

    def resolve(self, name: str) -> str:
        if not self.files:
            raise ParameterError(
                f"There is no identifier file to translate to {name[:200]} with. Give an entity type one with "
                "add_identifiers, or a database with the identifiers input of kb_register."
            )
        if found := self.find(self._aliases.get(name, name)):
            return found
        if name == "default" and name not in self._aliases:
            return self.formats[0]
        name = self._aliases.get(name, name)
        raise ParameterError(f"No identifier file has the format {name[:200]}. {suggest(name, self.formats)}")

    def mapping(self, source: str | None, target: str, warn: Warn) -> pl.DataFrame:
        """Return the columns `source`, `target` and `choices`.

        With no source format, an identifier of any format maps.
        """
        return identifier_map([file.table(warn) for file in self.files], source, target, warn=warn)

    def translate(
        self, identifiers: Sequence[str | None], source: str | None, target: str, warn: Warn
    ) -> tuple[str, list[str | None]]:
        """Return the target format's full name, and each identifier in it, or None."""
        known = self._translation(source, target)
        for message in known.warnings:
            warn(message)
        if source == known.target:
            return known.target, [None if identifier is None else str(identifier) for identifier in identifiers]
        given = dict.fromkeys(identifier for identifier in identifiers if identifier is not None)
        if unmapped := [identifier for identifier in given if identifier not in known.first]:
            warn(f"{counted(unmapped)} no {known.target}, and became None: {examples(unmapped)}.")
        if ambiguous := [identifier for identifier in given if identifier in known.ambiguous]:
            warn(f"{counted(ambiguous)} more than one {known.target}; the first was taken: {examples(ambiguous)}.")
        return known.target, [None if identifier is None else known.first.get(identifier) for identifier in identifiers]

    def _translation(self, source: str | None, target: str) -> _Translation:
        stamps = [_stamp(file.path) for file in self.files]
        known = self._translations.get((source, target))
        if known is None or known[0] != stamps:
            warnings: list[str] = []
            name = self.resolve(target)
            frame = self.mapping(source and self.resolve(source), name, warnings.append)
            first = dict(zip(frame["source"].to_list(), frame["target"].to_list(), strict=True))
            ambiguous = set(frame["source"].filter(frame["choices"] > 1).to_list())
            known = self._translations[source, target] = stamps, _Translation(name, first, ambiguous, warnings)
        return known[1]


def counted(identifiers: Sequence[Any] | pl.Series) -> str:
    return "1 identifier has" if len(identifiers) == 1 else f"{len(identifiers):,} identifiers have"


def examples(values: Sequence[Any] | pl.Series) -> str:
    return name_some((str(value)[:80] for value in values), _EXAMPLES)


def _stamp(path: Path) -> object:
    """Return a value that stays equal only while a file is unchanged."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    if not is_settled(status):
        return object()  # equal to nothing, since a second write could leave the stamp as it is
    return stamp_of(status)
