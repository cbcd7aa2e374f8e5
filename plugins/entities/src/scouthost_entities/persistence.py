"""The stored results of a persisted property: one SQLite file for each, with a row for each entity and call.

A missing result is computed in a fork of the project's worker, and kept with what that fork was seen to read.
"""

from __future__ import annotations

import hashlib
import inspect
import json
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from scouthost import Context, Host, ParameterError, TaskError, make_ignored_folder
from scouthost_entities.definition import Definition, warn
from scouthost_entities.properties import Property
from scouthost_entities.stored_values import NotStorableError, ValueCodec

_FOLDER = "entities/properties-2"
_BATCH = 500  # below the limit of every SQLite build on a statement's parameters
_SCHEMA = """
CREATE TABLE IF NOT EXISTS results (version, call, key, value, grounds, PRIMARY KEY (version, call, key)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS grounds (version, id, seen, PRIMARY KEY (version, id));
"""


class StoredResults:
    """The results of one call of a property, by key."""

    def __init__(
        self, host: Host, property: Property, receiver: Any, arguments: inspect.BoundArguments, scope: str
    ) -> None:
        self._host = host
        self._property = property
        self._receiver = receiver
        self._arguments = arguments
        definition: Definition = receiver._definition
        self._project = definition.code.project if definition.code else host.project
        self._codec = ValueCodec(definition.code, host.root)
        # Types of one name from two projects, such as a workflow and its dependency, must not share a file.
        home = "" if self._project.root == host.root else f".{_digest(str(self._project.root))[:8]}"
        self._file = host.root / "var/cache" / _FOLDER / f"{definition.name}.{property.name}{home}.sqlite"
        self._version = _version_of(host, definition, property)
        arguments.apply_defaults()
        try:
            self._inputs = self._codec.encode([arguments.args, arguments.kwargs], absolute=True)
            self._call = _digest(scope, self._codec.encode(receiver.annotations), self._inputs)
        except NotStorableError as error:
            raise ParameterError(f"{property} is persisted, so a call must be plain data, but {error}.") from None

    def fetch(self, keys: list[str]) -> list[Any]:
        """Return the result for each key, and compute those that have none."""
        distinct = list(dict.fromkeys(keys))
        results = self._read(distinct)
        if (missing := [key for key in distinct if key not in results]) and not self._project.runs_here:
            results |= self._compute_in_worker(missing)
        # What failed there is tried here, so that the caller gets the exception itself.
        if missing := [key for key in distinct if key not in results]:
            values = self._property.results_for(self._receiver, self._arguments, missing)
            # Decoding even a fresh result makes it the same as a stored one.
            results |= {
                key: self._codec.decode(self._encode(value)) for key, value in zip(missing, values, strict=True)
            }
        return [results[key] for key in keys]

    def _compute_in_worker(self, keys: list[str]) -> dict[str, Any]:
        receiver = self._codec.encode(self._property.receiver_for(self._receiver, keys), absolute=True)
        request = {"name": self._property.name, "receiver": receiver, "inputs": self._inputs, "keys": keys}
        observed = self._project.call(self._host, f"{__name__}:compute", request | {"version": self._version})
        computed: dict[str, str] = observed.value["results"]
        for message in observed.value["warnings"]:
            warn(message)
        if observed.changed:
            warn(f"{observed.changed[0]} changed while {self._property} ran, so its results were not stored.")
        elif computed:
            self._write(computed, json.dumps(observed.seen))
        return self._decoded(computed)

    def _encode(self, value: Any) -> str:
        if context := Context.current():
            context.check_cancelled()
        try:
            return self._codec.encode(value)
        except NotStorableError as error:
            raise TaskError(
                f"The result of {self._property} cannot be persisted: {error}. Return plain data, or drop persist."
            ) from None

    def _decoded(self, texts: dict[str, str]) -> dict[str, Any]:
        try:
            return {key: self._codec.decode(text) for key, text in texts.items()}
        except NotStorableError:  # it names a type that has not loaded here yet; computing it again loads that
            return {}

    def _read(self, keys: list[str]) -> dict[str, Any]:
        if self._project.runs_here or not self._file.exists():  # a test's mocks must be seen
            return {}
        rows: list[tuple[bytes, str, str]] = []
        holding = set()
        with self._tolerating_faults(), closing(self._connect()) as database:
            for start in range(0, len(keys), _BATCH):
                batch = [_as_bytes(key) for key in keys[start : start + _BATCH]]
                marks = ",".join("?" * len(batch))
                query = f"SELECT key, value, grounds FROM results WHERE version = ? AND call = ? AND key IN ({marks})"
                rows += database.execute(query, [self._version, self._call, *batch])
            for id in {grounds for _, _, grounds in rows}:
                found = database.execute("SELECT seen FROM grounds WHERE version = ? AND id = ?", [self._version, id])
                if any(self._host.facts.hold(json.loads(seen)) for (seen,) in found):
                    holding.add(id)
        return self._decoded({key.decode(errors="surrogatepass"): text for key, text, id in rows if id in holding})

    def _write(self, computed: dict[str, str], seen: str) -> None:
        version, id = self._version, _digest(seen)
        with self._tolerating_faults():
            (make_ignored_folder(self._host.root / "var/cache") / _FOLDER).mkdir(parents=True, exist_ok=True)
            with closing(self._connect()) as database, database:
                for table in ("results", "grounds"):
                    # Unlike `!=`, two ranges use the index, and so do not scan the current version's rows.
                    database.execute(f"DELETE FROM {table} WHERE version < ? OR version > ?", [version, version])
                database.execute("INSERT OR IGNORE INTO grounds VALUES (?, ?, ?)", [version, id, seen])
                rows = ((version, self._call, _as_bytes(key), text, id) for key, text in computed.items())
                database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._file, timeout=30)
        # It is only a cache: a file that a power cut damages is thrown away.
        database.executescript(f"PRAGMA synchronous = OFF; {_SCHEMA}")
        return database

    @contextmanager
    def _tolerating_faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            warn(f"The stored results of {self._property} could not be used ({error}). Check {self._file.parent}.")
        except sqlite3.DatabaseError:
            self._file.unlink(missing_ok=True)


def compute(host: Host, name: str, receiver: str, inputs: str, keys: list[str], version: str) -> dict[str, Any]:
    """Return the encoded results for as many of the keys as can be computed. The project's worker runs this.

    There are none if the caller's type is of another revision than the worker's.
    """
    assert host.catalog.resident
    host.plugins.collect("scouthost_entity_types")  # which imports them
    codec, results = ValueCodec(host.catalog.resident.load(), host.root), {}
    with warnings.catch_warnings(record=True) as caught, suppress(Exception):
        warnings.simplefilter("always", UserWarning)
        subject, (args, kwargs) = codec.decode(receiver), codec.decode(inputs)
        property: Property = subject._definition.properties[name]
        if _version_of(host, subject._definition, property) == version:
            for key, value in zip(keys, property.results_for(subject, property.bind(args, kwargs), keys), strict=True):
                results[key] = codec.encode(value)
    return {
        "results": results,
        "warnings": [str(warning.message) for warning in caught if warning.category is UserWarning],
    }


def _version_of(host: Host, definition: Definition, property: Property) -> str:
    """Return a digest of the code behind a property and its type."""
    code = definition.code
    parts = (property.function, definition.cls)
    return _digest(*(code.digest(part) if code else host.catalog.installed_code(part).digest for part in parts))


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def _as_bytes(key: str) -> bytes:
    return key.encode(errors="surrogatepass")
