"""The store, `var/delegate`: small JSON records, changed together or not at all."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TypeVar

import attrs

from scouthost import Caller, Change, Host, ParameterError, make_ignored_folder
from scouthost_delegate.places import STORE

FORMAT = 1

Record = TypeVar("Record", bound=attrs.AttrsInstance)
_KEY = re.compile(r"[\w-]{1,100}(/[\w-]{1,100})*(\.[a-z]+)?", re.ASCII)


def new_id(kind: str) -> str:
    return f"{kind}-{os.urandom(6).hex()}"


class Store:
    """A key is a path below the store, such as `agents/agent-0a1b2c`; a record's has no extension."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self._map = next(each for each in host.storage_maps(STORE) if each.name == "current")
        self._folder = self._map.directory.parent.resolve() / self._map.directory.name

    def path(self, key: str) -> Path:
        if not _KEY.fullmatch(key):
            raise ParameterError(f"{key.rpartition('/')[2][:120]!r} is not an id. Give it as it was returned to you.")
        path = self._folder / key
        # A cloned repository could bring links here, to have other files read or written.
        if os.path.realpath(path) != str(path):
            raise ParameterError(f"{STORE}/{key} leads through a symbolic link. Remove the link.")
        return path

    def prepared_path(self, key: str) -> Path:
        """The path, with its folder made: for locks and transcripts, which are no part of a change."""
        path = self.path(key)
        self._prepare()
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def names(self, folder: str, extension: str = ".json") -> list[str]:
        try:
            found = os.listdir(self.path(folder))
        except FileNotFoundError:
            return []
        wanted = (name for name in found if name.endswith(extension) and _KEY.fullmatch(name))
        return sorted(name.removesuffix(extension) for name in wanted)

    def read(self, kind: type[Record], key: str) -> Record | None:
        try:
            fields = json.loads(self.path(f"{key}.json").read_bytes())
            if fields.pop("format") != FORMAT:
                raise ParameterError(f"{STORE}/{key}.json was written by a newer scouthost. Upgrade it.")
            return kind(**fields)
        except FileNotFoundError:
            return None
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise ParameterError(f"{STORE}/{key}.json is damaged ({error}). Mend it, or move it away.") from None

    def read_all(self, kind: type[Record], folder: str) -> list[Record]:
        return [record for name in self.names(folder) if (record := self.read(kind, f"{folder}/{name}"))]

    @contextmanager
    def change(self) -> Iterator[Draft]:
        """Changes take turns, so what the block reads stays true. It does not see its own writes; do not nest them."""
        self._prepare()
        # How a cancelled job ended must be recorded too.
        host = self.host.acting_for(Caller(observer=self.host.caller.observer))
        with host.change("update the delegation records", stores=[self._map]) as change:
            yield Draft(self, change)

    def at_rest(self) -> AbstractContextManager[object]:
        """Keeps changes out. A change is applied file by file, so a record that it moves is briefly nowhere."""
        return self.change() if self._folder.exists() else nullcontext()

    def _prepare(self) -> None:
        if not os.path.lexists(self.path("locks").with_name(".gitignore")):
            make_ignored_folder(self._folder)


class Draft:
    """The writes of one change to the store."""

    def __init__(self, store: Store, change: Change) -> None:
        self._store = store
        self._change = change

    def put(self, key: str, record: attrs.AttrsInstance) -> None:
        self.put_file(f"{key}.json", json.dumps({"format": FORMAT, **attrs.asdict(record)}).encode())

    def put_file(self, key: str, content: bytes) -> None:
        self._change.write(self._store.path(key), content)

    def remove(self, key: str) -> None:
        self._change.delete(self._store.path(f"{key}.json"))
