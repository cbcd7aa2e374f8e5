"""Reading cortex_path_map.yaml."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from scouthost import Host, ParameterError, is_trusted, suggest
from scouthost_cortex.store.places import STORE, map_file_places

MAX_SIZE = 64 * 1024

_TRUE = ("true", "yes", "on")
_FALSE = ("false", "no", "off")


class Entry(NamedTuple):
    """One map. Without a directory, it only marks an existing map as read-only."""

    directory: Path | None
    read_only: bool


class MapFile(NamedTuple):
    path: Path
    maps: dict[str, Entry]
    order: list[str] | None
    is_trusted: bool


def read_map_file(host: Host) -> MapFile | None:
    for path, project in map_file_places(host).items():
        if os.path.isfile(path):
            content = _read(path)
            document = _table(_load(content, path), str(path), ("maps", "order"))
            entries = _table(document.get("maps"), f"In {path}, maps").items()
            maps = {name: _entry(name, value, path, project) for name, value in entries}
            return MapFile(path, maps, map_names(document.get("order"), f"In {path}, order"), is_trusted(path, content))
    return None


def misnamed_map_files(host: Host) -> list[Path]:
    """Those with YAML's other usual ending, which are not read."""
    others = (path.with_suffix(".yml") for path in map_file_places(host) if not os.path.isfile(path))
    return [path for path in others if os.path.isfile(path)]


def map_name(text: str) -> str:
    """A map's name. Results show it with a colon before it, as Ruby writes it, so it may come back that way."""
    return text.strip().removeprefix(":")


def map_names(value: object, where: str) -> list[str] | None:
    """A list of maps, or their names with commas between them."""
    if value is None or value == "":
        return None
    names = value.split(",") if isinstance(value, str) else value
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names) or not "".join(names).strip():
        raise ParameterError(f"{where} must list the names of maps, as in [current, lib].")
    return [map_name(name) for name in names if name.strip()]


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_SIZE:
            raise ParameterError(f"{path} is over {MAX_SIZE >> 10} KiB. It should only list maps.")
        return path.read_bytes()
    except OSError as error:
        raise ParameterError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None


def _load(content: bytes, path: Path) -> object:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        # The base loader leaves every value as text, so a map or a folder may be called 2024 or `no`.
        return YAML(typ="base", pure=True).load(content)
    except (YAMLError, RecursionError, ValueError, OverflowError) as error:  # the last two: an escape past Unicode
        reason = " ".join(str(error).split("To suppress")[0].replace('in "<byte string>", ', "at ").split())
        raise ParameterError(f"{path} is not valid YAML: {reason}. Mend it, and save it as UTF-8.") from None


def _table(value: object, where: str, known: tuple[str, ...] = ()) -> dict[str, Any]:
    if value is None or value == "":
        return {}
    if not isinstance(value, Mapping):
        raise ParameterError(f"{where} must hold lines of the form `key: value`.")
    table = {}
    for written, each in value.items():
        key = map_name(str(written))
        # A read_only that is misspelt or overwritten must not leave a store writable.
        if known and key not in known:
            raise ParameterError(f"{where} has the unknown key {key}. {suggest(key, known)}")
        if key in table:
            raise ParameterError(f"{where} has both {key} and :{key}, which are the same key. Remove one.")
        table[key] = each
    return table


def _entry(name: str, value: object, path: Path, project: Path) -> Entry:
    where = f"In {path}, the map {name}"
    if not re.fullmatch(r"[\w.-]+", name):
        raise ParameterError(f"{where} needs a name of letters, digits, _, - and dots.")
    table = {"dir": value} if isinstance(value, str) else _table(value, where, ("dir", "read_only"))
    folder, read_only = table.get("dir", ""), str(table.get("read_only", "false")).lower()
    if read_only not in (*_TRUE, *_FALSE):
        raise ParameterError(f"{where} has read_only: {read_only}. Write true or false.")
    if not isinstance(folder, str) or re.search("[\0\ud800-\udfff]", folder):
        raise ParameterError(f"{where} needs one path as its dir: the root of a project.")
    if f"/{folder}".rstrip("/").endswith(f"/{STORE}"):
        raise ParameterError(f"{where} names a store. Give the root of its project, without {STORE}.")
    if folder and name == "current":
        raise ParameterError(f"{where} cannot be given a dir: it is always this project. Choose another name.")
    directory = Path(os.path.normpath(project / os.path.expanduser(folder) / STORE)) if folder else None
    return Entry(directory, read_only in _TRUE)
