"""The stored results of a persisted property: one SQLite file for each, with a row for each entity and call."""

from __future__ import annotations

import hashlib
import inspect
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

from scouthost import Context, Host, ParameterError, TaskError, make_ignored_folder
from scouthost_entities.backed_tasks import noting_tasks
from scouthost_entities.catalog import defined_in
from scouthost_entities.definition import Definition, warn
from scouthost_entities.properties import Property
from scouthost_entities.stored_values import NotStorableError, ValueCodec

_FOLDER = "entities/properties-1"
_BATCH = 500  # below the limit of every SQLite build on a statement's parameters
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS results (version, call, key, value, PRIMARY KEY (version, call, key)) WITHOUT ROWID"
)


class _State(NamedTuple):
    """What a result rests on, besides its key.

    Attributes:
        version: A digest of the code and the declared files.
        call: A digest of the annotations and the arguments, with the content of each path among them.
    """

    version: str
    call: str


class StoredResults:
    """The results of one call of a property, by key."""

    def __init__(
        self, host: Host, property: Property, receiver: Any, arguments: inspect.BoundArguments, scope: str
    ) -> None:
        self._host = host
        self._property = property
        self._definition: Definition = receiver._definition
        self._codec = ValueCodec(self._definition.code, host.root)
        root = self._definition.code.root if self._definition.code else host.root
        # Types of one name from two projects, such as a workflow and its dependency, must not share a file.
        home = "" if root == host.root else f".{_digest(str(root))[:8]}"
        self._file = host.root / "var/cache" / _FOLDER / f"{self._definition.name}.{property.name}{home}.sqlite"
        arguments.apply_defaults()
        try:
            self._inputs = self._codec.encode([scope, receiver.annotations, dict(arguments.arguments)])
        except NotStorableError as error:
            raise ParameterError(f"{property} is persisted, so a call must be plain data, but {error}.") from None
        self._given_paths = list(self._codec.paths_seen)

    def fetch(self, keys: list[str], compute: Callable[[list[str]], Iterator[Any]]) -> list[Any]:
        """The result for each key. `compute` is given the keys that have none, and yields theirs in order."""
        state, distinct = self._state(), list(dict.fromkeys(keys))
        results = self._read(state, distinct)
        self._open_given_paths()
        if missing := [key for key in distinct if key not in results]:
            # Decoding even a fresh result makes it the same as a stored one.
            results |= {key: self._codec.decode(text) for key, text in self._add(state, missing, compute).items()}
        return [results[key] for key in keys]

    def _add(self, state: _State, keys: list[str], compute: Callable[[list[str]], Iterator[Any]]) -> dict[str, str]:
        computed: dict[str, str] = {}
        opened: list[Path] = []
        tasks: list[str] = []
        self._code_admits_paths()  # notes the content that a helper may be about to memoize
        try:
            with self._noting_reads() as opened, noting_tasks(tasks):
                for key, value in zip(keys, compute(keys), strict=True):
                    computed[key] = self._encode(value)
        finally:  # what was computed before a failure is kept
            if computed and self._may_store(state, opened, tasks):
                self._write(state, computed)
        return computed

    def _state(self) -> _State:
        code, digests = self._definition.code, self._host.digests
        parts: list[Callable[..., Any]] = [self._property.function, self._definition.cls]
        of_code = [code.digest(each) if code else self._host.catalog.installed_code(each).digest for each in parts]
        version = _digest(*of_code, *map(digests.of, self._definition.data_files))
        return _State(version, _digest(self._inputs, *map(digests.of, self._given_paths)))

    def _noting_reads(self) -> AbstractContextManager[list[Path]]:
        return self._definition.code.noting_reads() if self._definition.code else nullcontext([])

    def _encode(self, value: Any) -> str:
        if context := Context.current():
            context.check_cancelled()
        try:
            return self._codec.encode(value)
        except NotStorableError as error:
            raise TaskError(
                f"The result of {self._property} cannot be persisted: {error}. Return plain data, or drop persist."
            ) from None

    def _may_store(self, state: _State, opened: list[Path], tasks: list[str]) -> bool:
        # This is remembered, since a helper that memoizes what it read opens the file only in the first call.
        self._property.unfollowed = self._property.unfollowed or self._find_unfollowed(opened, tasks)
        if self._property.unfollowed:
            warn(self._property.unfollowed)
        elif self._state() != state:
            warn(f"A file changed while {self._property} ran, so its results were not stored.")
        elif not self._code_admits_paths():
            warn(
                f"An input file changed after the project loaded, and a helper may remember its old content, so the "
                f"results of {self._property} were not stored. Ask again, or get the type anew from entity_type."
            )
        else:
            return True
        return False

    def _find_unfollowed(self, opened: list[Path], tasks: list[str]) -> str | None:
        if tasks:
            return (
                f"{self._property} used the task {tasks[0]}, whose inputs it cannot follow, so its results were not "
                "stored. Drop persist=True, or make it a task with that one as a Dep."
            )
        declared = [*self._definition.data_files, *self._given_paths, *self._files_of_other_types()]
        for file in opened:
            if not any(file.is_relative_to(each) or file.is_relative_to(each.resolve()) for each in declared):
                shown = self._host.access.relative(file)
                cure = f'Get its path from `{self._definition.name}.data_file("{shown}")`, at the top of the module.'
                return (
                    f"{self._property} opened {shown}, which it does not declare, so its results were not stored. "
                    + ("Take that folder as a Path argument." if file.is_dir() else cure)
                )
        return None

    def _code_admits_paths(self) -> bool:
        files = {str(path): self._host.digests.of(path) for path in self._given_paths}
        return not files or self._definition.code is None or self._definition.code.admits(files)

    def _open_given_paths(self) -> None:
        """A reused result reads nothing, yet the calling task or property must hear of the files behind it."""
        for path in self._given_paths:
            with suppress(OSError):
                (os.scandir(path) if path.is_dir() else path.open("rb")).close()

    def _files_of_other_types(self) -> list[Path]:
        """These count as part of the code of any function that uses those types."""
        code = self._definition.code
        return [file for each in defined_in(code) for file in each.data_files] if code else []

    def _read(self, state: _State, keys: list[str]) -> dict[str, Any]:
        rows: list[tuple[bytes, str]] = []
        if self._file.exists():
            with self._tolerating_faults(), closing(self._connect()) as database:
                for start in range(0, len(keys), _BATCH):
                    batch = [_as_bytes(key) for key in keys[start : start + _BATCH]]
                    marks = ",".join("?" * len(batch))
                    query = f"SELECT key, value FROM results WHERE version = ? AND call = ? AND key IN ({marks})"
                    rows += database.execute(query, [*state, *batch])
        try:
            return {key.decode(errors="surrogatepass"): self._codec.decode(text) for key, text in rows}
        except NotStorableError:  # it names a type that has not loaded yet; computing it again loads that
            return {}

    def _write(self, state: _State, computed: dict[str, str]) -> None:
        with self._tolerating_faults():
            (make_ignored_folder(self._host.root / "var/cache") / _FOLDER).mkdir(parents=True, exist_ok=True)
            with closing(self._connect()) as database, database:
                # Unlike `!=`, two ranges use the index, and so do not scan the current version's rows.
                database.execute("DELETE FROM results WHERE version < ? OR version > ?", [state.version] * 2)
                rows = ((*state, _as_bytes(key), text) for key, text in computed.items())
                database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._file, timeout=30)
        # It is only a cache: a file that a power cut damages is thrown away.
        database.execute("PRAGMA synchronous = OFF")
        database.execute(_SCHEMA)
        return database

    @contextmanager
    def _tolerating_faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            warn(f"The stored results of {self._property} could not be used ({error}). Check {self._file.parent}.")
        except sqlite3.DatabaseError:
            self._file.unlink(missing_ok=True)


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def _as_bytes(key: str) -> bytes:
    return key.encode(errors="surrogatepass")
