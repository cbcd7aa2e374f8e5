"""A knowledge base on disk, in Ruby Scout's format: four YAML files in `config/`."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.comments import TaggedScalar
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from scouthost import Change, Host, ParameterError, suggest
from scouthost_entities.kb.places import STORE

NAME = r"(?!\.+$)[A-Za-z0-9._-]{1,200}"

_EMPTY_FILES = {"entity_options": "--- {}\n", "identifier_files": "--- []\n", "namespace": "--- \n"}
# Ruby reads YAML 1.1, in which `no`, `1:30` and `:x` are not text.
_SAFE_UNQUOTED = r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z/].*"


class Database(NamedTuple):
    """One registration, with its file as written, and its options without Ruby's leading colons."""

    name: str
    file: str
    options: dict[str, Any]

    @property
    def identifier_files(self) -> list[str]:
        given = self.options.get("identifiers") or []
        return [str(value) for value in given] if isinstance(given, list) else [str(given)]


class KnowledgeBase:
    """A knowledge base's folder, which need not exist yet."""

    def __init__(self, host: Host, directory: Path) -> None:
        self.host = host
        self.directory = directory
        self.shown = host.access.relative(directory)
        # One that came with a workflow names its files relative to that workflow.
        self._base = directory.parents[2] if directory.parent.match(STORE) else host.root

    @classmethod
    def find(cls, host: Host, name: str) -> KnowledgeBase:
        """Return the knowledge base that the input `knowledge_base` names. No workflow's code is loaded."""
        return cls(host, host.access.check_read(_directory(host, name)))

    @property
    def is_in_store(self) -> bool:
        return self.directory.parent == Path(self.host.access.resolve(STORE))

    def databases(self) -> dict[str, Database]:
        return {_name_of(key): self._database(key, entry) for key, entry in self._load("registry", dict).items()}

    def database(self, name: str) -> Database:
        databases = self.databases()
        if name not in databases:
            hint = suggest(name, databases) if databases else "Add one with kb_register."
            raise ParameterError(f"The knowledge base {self.shown} has no database {name[:200]}. {hint}")
        return databases[name]

    @property
    def namespace(self) -> str | None:
        return _plain(self._load("namespace", object)) or None

    @property
    def identifier_files(self) -> list[str]:
        return [str(file) for file in _plain(self._load("identifier_files", list))]

    def locate(self, written: str) -> Path:
        return Path(os.path.normpath(self._base / os.path.expanduser(written)))

    def spelling(self, file: Path) -> str:
        """Return a file's path as the registry writes it.

        It is relative where both lie in the project, so that the project can move.
        """
        are_inside = file.is_relative_to(self.host.root) and self.directory.is_relative_to(self.host.root)
        return os.path.relpath(file, self._base) if are_inside or file.is_relative_to(self._base) else str(file)

    def save(self, change: Change, name: str, database: Database | None) -> None:
        """Add, replace or (with None) remove one registration. The others stay as they are written."""
        registry = self._load("registry", dict)
        key = next((entry for entry in registry if _name_of(entry) == name), _quoted(name))
        if database is None:
            del registry[key]
        else:
            options = {f":{option}": _quoted(value) for option, value in database.options.items()}
            registry[key] = [_quoted(database.file), options]
        change.write(self._file("registry"), _dump(registry))
        namespace = database.options.get("namespace") if database else None
        contents = {name: text for name, text in _EMPTY_FILES.items() if not self._file(name).exists()}
        if namespace and not self.namespace:
            contents["namespace"] = _dump(_quoted(namespace))
        for name, text in contents.items():
            change.write(self._file(name), text)

    def _file(self, name: str) -> Path:
        return self.directory / "config" / name

    def _load(self, name: str, shape: type) -> Any:
        file = self._file(name)
        try:
            content = _yaml().load(self.host.access.check_read(file).read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            content = None
        except (OSError, YAMLError, UnicodeDecodeError) as error:
            raise self._damaged(name, " ".join(str(error).split())) from None
        if content is None:
            return None if shape is object else shape()
        if not isinstance(content, shape):
            raise self._damaged(name, f"it holds no {'mapping' if shape is dict else 'list'}")
        return content

    def _database(self, key: Any, entry: Any) -> Database:
        match _plain(entry):
            case [str(file), dict(options)]:
                return Database(_name_of(key), file, {_name_of(name): value for name, value in options.items()})
            case [str(file)] | [str(file), None]:
                return Database(_name_of(key), file, {})
        raise self._damaged("registry", f"the entry {key} is not a file followed by options")

    def _damaged(self, name: str, cause: str) -> ParameterError:
        return ParameterError(f"{self.shown}/config/{name} cannot be read: {cause}. Mend it, or restore it from git.")


def _directory(host: Host, name: str) -> Path | str:
    store = host.root / STORE
    if name in ("", "current", "default", ":current"):
        return store / "default"
    if not re.fullmatch(f":?{NAME}", name) or name.strip(":.") == "":
        return name
    if name[0] == ":" or name == host.project.name:
        return store / name.removeprefix(":")
    for shelf in host.storage_maps("workflows"):
        if (shelf.directory / name / "workflow.py").is_file():
            return shelf.directory / name / STORE / name
    # A bare name that is no workflow's is a path, unless only the store has a knowledge base so named.
    is_named = name in host.workflows() or ((store / name).is_dir() and not (host.root / name / "config").is_dir())
    return store / name if is_named else name


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes = yaml.explicit_start = True
    yaml.width = 1 << 20
    return yaml


def _dump(value: Any) -> str:
    _yaml().dump(value, text := io.StringIO())
    return text.getvalue()


def _quoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_quoted(member) for member in value]
    is_risky = isinstance(value, str) and not (re.fullmatch(_SAFE_UNQUOTED, value) and value.isprintable())
    return DoubleQuotedScalarString(value) if is_risky else value


def _plain(value: Any) -> Any:
    """Plain data, without the tags that Ruby puts on its own classes."""
    if isinstance(value, TaggedScalar):
        return str(value.value)
    if isinstance(value, Mapping):
        if str(getattr(value, "tag", "")).startswith("!ruby/string") and "str" in value:
            return _plain(value["str"])
        return {_plain(key): _plain(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_plain(member) for member in value]
    return value if value is None or isinstance(value, int | float) else str(value)


def _name_of(key: Any) -> str:
    return str(_plain(key)).removeprefix(":")
