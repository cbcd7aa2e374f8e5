"""A database's index: its pairs in an Arrow file, built on first use and again whenever a file behind it changes."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from scouthost import Context, FileLock, ParameterError, make_ignored_folder
from scouthost_entities.catalog import shared_identifier_files
from scouthost_entities.identifiers import IdentifierFile, Identifiers
from scouthost_entities.kb.conditions import meets
from scouthost_entities.kb.pairs import field_column, file_options, find_field, lookup, read_pairs
from scouthost_entities.kb.registry import Database, KnowledgeBase
from scouthost_tsv import read_header

_FOLDER = "entities/indexes"


class Index:
    """One database, ready for queries.

    Attributes:
        frame: One row for each piece of evidence, as in `Pairs`.
        summary: Its `source`, `target`, `fields`, `undirected` and number of `pairs`.
        formats: What `source` and `target` hold.
    """

    def __init__(self, context: Context, knowledge_base: KnowledgeBase, database: Database) -> None:
        self.name = database.name
        self._context = context
        self._knowledge_base = knowledge_base
        self._database = database
        self._options = database.options
        self._file = self._readable(knowledge_base.locate(database.file))
        self.frame, notes = self._load()
        self.summary: dict[str, Any] = notes["summary"]
        self.formats: dict[str, str] = notes["formats"]
        self._separator: str = notes["separator"]
        for message in notes["warnings"]:
            self.warn(message)

    def warn(self, message: str) -> None:
        self._context.warn(f"{self.name}: {message}")

    @cached_property
    def identifiers(self) -> Identifiers:
        """The registration's identifier files, then the table's own, the knowledge base's, and the project's."""
        base = self._knowledge_base
        paths = [base.locate(file) for file in self._database.identifier_files]
        if named := read_header(self._file, **file_options(self._options)).identifiers:
            paths += [path for path in (self._file.parent / named, base.locate(named)) if path.is_file()][:1]
        paths += map(base.locate, base.identifier_files)
        own = [IdentifierFile(self._readable(path)) for path in dict.fromkeys(paths)]
        return Identifiers([*own, *(file for file in shared_identifier_files(base.host) if file not in own)])

    def format_of(self, role: str) -> str | None:
        """Return the column of the identifier files that holds what a side does."""
        return self.identifiers.find(self.formats[role])

    def column(self, field: str) -> tuple[str, str]:
        """Return a field's full name, and its column in `frame`."""
        name = find_field(field, self.summary["fields"], self.name)
        return name, field_column(self.summary["fields"].index(name))

    def matching(self, conditions: Iterable[tuple[str, str]]) -> pl.DataFrame:
        """Return the evidence that meets each condition on a field."""
        is_kept = pl.repeat(True, len(self.frame), eager=True)
        for field, wanted in conditions:
            name, column = self.column(field)
            is_kept &= meets(self.frame[column], name, wanted, self._separator)
        return self.frame.filter(is_kept)

    def holds(self, identifiers: pl.Series, role: str) -> pl.Series:
        side = self.frame[role]
        # Narrowing the side first spares hashing all of it for the sake of a few identifiers.
        return identifiers.is_in(side.filter(side.is_in(identifiers.implode())).implode())

    def identify(self, identifiers: pl.Series, role: str) -> pl.Series:
        """Identifiers of any format as a side writes them. Those that it holds, or that do not map, stay the same."""
        is_held = self.holds(identifiers, role)
        if is_held.all() or (format := self.format_of(role)) is None:
            return identifiers
        mapping = self.identifiers.mapping(None, format, self.warn)
        found = lookup(identifiers.set(is_held, None), mapping, format, self.warn)
        return found.zip_with(found.is_not_null(), identifiers)

    def _readable(self, path: Path) -> Path:
        access = self._context.host.access
        if not access.check_read(path).is_file():
            raise ParameterError(
                f"The database {self.name} needs {access.relative(path)}, which does not exist. "
                "Restore it, or register the database again."
            )
        return path

    def _load(self) -> tuple[pl.DataFrame, Mapping[str, Any]]:
        try:
            folder = make_ignored_folder(self._context.root / "var/cache") / _FOLDER
            folder.mkdir(parents=True, exist_ok=True)
            stem = _digest([self._knowledge_base.shown, self.name])
            with FileLock(folder / f"{stem}.lock", self._context.check_cancelled):
                return self._load_or_build(folder / f"{stem}.arrow", folder / f"{stem}.json")
        except OSError:  # a read-only project or a full disk only loses the shortcut
            return self._build()

    def _load_or_build(self, data: Path, notes_file: Path) -> tuple[pl.DataFrame, Mapping[str, Any]]:
        key = self._key()
        try:
            notes = json.loads(notes_file.read_bytes())
            if notes["key"] == key and notes["size"] == data.stat().st_size:
                return pl.read_ipc(data), notes
        except (FileNotFoundError, ValueError, KeyError, TypeError, pl.exceptions.PolarsError):
            pass
        frame, notes = self._build()
        # The notes go first and come last, so that they never vouch for another file. A reader may have the old
        # data mapped, which is why that is unlinked rather than overwritten.
        notes_file.unlink(missing_ok=True)
        data.unlink(missing_ok=True)
        if self._key() == key:
            frame.write_ipc(data)
            notes_file.write_text(json.dumps({**notes, "key": key, "size": data.stat().st_size}))
        return frame, notes

    @property
    def _translates(self) -> bool:
        return any("=>" in str(self._options.get(role)) for role in ("source", "target"))

    def _key(self) -> str:
        host = self._context.host
        files = self.identifiers.files if self._translates else ()
        translations = [[host.digests.of(file.path), file.names, file.options] for file in files]
        sources = [host.digests.of(self._file), *translations]
        return _digest([host.catalog.installed_code(read_pairs, "entities").digest, self._options, sources])

    def _build(self) -> tuple[pl.DataFrame, Mapping[str, Any]]:
        warnings: list[str] = []
        identifiers = self.identifiers if self._translates else Identifiers()
        pairs = read_pairs(self._file, self._options, identifiers, warnings.append)
        distinct = pairs.frame.filter(pl.col("source") <= pl.col("target")) if pairs.undirected else pairs.frame
        summary = {
            "source": pairs.source,
            "target": pairs.target,
            "fields": pairs.fields,
            "undirected": pairs.undirected,
            "pairs": distinct.select("source", "target").n_unique(),
        }
        notes = {"summary": summary, "warnings": warnings, "formats": pairs.formats, "separator": pairs.separator}
        return pairs.frame, notes


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
