"""Reading cortex_path_map.yaml."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from scouthost import Host, ParameterError, is_trusted, suggest
from scouthost_cortex.store.places import STORE, map_file_places

MAX_SIZE = 64 * 1024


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
        if path.is_file():
            if path.stat().st_size > MAX_SIZE:
                raise ParameterError(f"{path} is over {MAX_SIZE >> 10} KiB. It should only list maps.")
            content = path.read_bytes()
            document = _table(_load(content, path), f"{path}", ("maps", "order"))
            entries = _table(document.get("maps"), f"In {path}, maps").items()
            maps = {name: _entry(name, value, path, project) for name, value in entries}
            return MapFile(path, maps, map_names(document.get("order"), f"In {path}, order"), is_trusted(path, content))
    return None


def map_name(text: str) -> str:
    """A map's name. Results show it with a colon before it, as Ruby writes it, so it may come back that way."""
    return text.strip().removeprefix(":")


def map_names(value: object, where: str) -> list[str] | None:
    """A list of maps, or their names with commas between them."""
    if value is None or value == "":
        return None
    names = value.split(",") if isinstance(value, str) else value
    if not isinstance(names, list) or not names or not all(isinstance(name, str) for name in names):
        raise ParameterError(f"{where} must list the names of maps, as in [current, lib].")
    return [map_name(name) for name in names if name.strip()]


def _load(content: bytes, path: Path) -> object:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        # The base loader leaves every value as text, so a map or a folder may be called 2024 or `no`.
        return YAML(typ="base", pure=True).load(content)
    except (YAMLError, RecursionError) as error:
        reason = " ".join(str(error).split("To suppress")[0].replace('in "<byte string>", ', "at ").split())
        raise ParameterError(f"{path} is not valid YAML: {reason}. Mend it, and save it as UTF-8.") from None


def _table(value: object, where: str, known: tuple[str, ...] = ()) -> dict[str, Any]:
    if value is None or value == "":
        return {}
    if not isinstance(value, Mapping):
        raise ParameterError(f"{where} must hold lines of the form `key: value`.")
    table = {map_name(str(key)): each for key, each in value.items()}
    for key in table:
        # A misspelt read_only must not leave a store writable.
        if known and key not in known:
            raise ParameterError(f"{where} has the unknown key {key}. {suggest(key, known)}")
    return table


def _entry(name: str, value: object, path: Path, project: Path) -> Entry:
    where = f"In {path}, the map {name}"
    if not re.fullmatch(r"[\w.-]+", name):
        raise ParameterError(f"{where} needs a name of letters, digits, _, - and dots.")
    table = {"dir": value} if isinstance(value, str) else _table(value, where, ("dir", "read_only"))
    folder, read_only = table.get("dir", ""), str(table.get("read_only", "false")).lower()
    if read_only not in ("true", "yes", "on", "false", "no", "off"):
        raise ParameterError(f"{where} has read_only: {read_only}. Write true or false.")
    if not isinstance(folder, str) or "\0" in folder:
        raise ParameterError(f"{where} needs one path as its dir: the root of a project.")
    if f"/{folder}".rstrip("/").endswith(f"/{STORE}"):
        raise ParameterError(f"{where} names a store. Give the root of its project, without {STORE}.")
    if folder and name == "current":
        raise ParameterError(f"{where} cannot be given a dir: it is always this project. Choose another name.")
    directory = project / os.path.expanduser(folder) / STORE if folder else None
    return Entry(directory and Path(os.path.normpath(directory)), read_only in ("true", "yes", "on"))
