"""Settings, layered: the environment, the project's plugins.toml, the user's, then the defaults."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_origin

from scouthost.base.errors import ParameterError
from scouthost.base.wording import suggest
from scouthost.settings.places import SETTINGS_FILE, user_settings_file
from scouthost.settings.trust import is_trusted
from scouthost_hookspecs import Setting

ACCESS = (
    Setting("allow_read", list[str], [], "More folders to read.", variable="SCOUTHOST_ALLOW_READ", needs_trust=True),
    Setting("allow_write", list[str], [], "More folders to write.", variable="SCOUTHOST_ALLOW_WRITE", needs_trust=True),
    Setting(
        "allow_network", bool, False, "Network for commands.", variable="SCOUTHOST_ALLOW_NETWORK", needs_trust=True
    ),
    Setting("allow_git", bool, False, "Let tools change .git.", variable="SCOUTHOST_ALLOW_GIT", needs_trust=True),
)
PROJECT = (Setting("load_timeout", float, 20.0, "Seconds for a draft to load.", variable="SCOUTHOST_LOAD_TIMEOUT"),)
ENABLED = Setting("enabled", bool, True, "Whether the plugin loads.", needs_trust=bool)


class SettingsFile(NamedTuple):
    path: Path
    content: dict[str, Any]
    trusted: bool

    def table(self, *keys: str) -> dict[str, Any]:
        found = self.content
        for depth, key in enumerate(keys, 1):
            found = found.get(key, {})
            if not isinstance(found, dict):
                name = ".".join(keys[:depth])
                raise ParameterError(f"In {self.path}, {name} must be a table: write [{name}], and its keys below it.")
        return found


class Settings:
    """The settings in force for one project, as the files stood when it was opened.

    Args:
        root: The project's folder.
        check: Given an annotation, a value and where it was written, returns the value as that type or raises.
    """

    def __init__(self, root: Path, check: Callable[[Any, Any, str], Any]) -> None:
        self._check = check
        files = (_read(user_settings_file(), own=True), _read(root / SETTINGS_FILE, own=False))
        self._files = [file for file in files if file]

    def values(self, table: Sequence[str], declared: Sequence[Setting]) -> dict[str, Any]:
        return {setting.name: self._value(table, setting, []) for setting in declared}

    def is_enabled(self, plugin: str) -> bool:
        return bool(self._value(("plugins", plugin), ENABLED, []))

    def notices(self, declared: Callable[[], Mapping[str, Sequence[Setting] | None]]) -> Iterator[str]:
        """Name each key that has no effect. `declared` gives each installed plugin's keys, or None if it is off."""
        if not self._files:
            return
        plugins = declared()
        tables: dict[tuple[str, ...], Sequence[Setting]] = {("access",): ACCESS, ("project",): PROJECT}
        for name, keys in plugins.items():
            if keys is not None:  # the keys of a plugin that has not loaded are not known, so none is called wrong
                tables["plugins", name] = ENABLED, *keys

        known: dict[tuple[str, ...], list[str]] = {(): ["access", "project", "plugins"], ("plugins",): list(plugins)}
        for table, settings in tables.items():
            known[table] = [setting.name for setting in settings]
        for file in self._files:
            for table, names in known.items():
                for key in file.table(*table):
                    if key not in names:
                        yield f"{file.path}: unknown key {'.'.join((*table, key))} is ignored. {suggest(key, names)}"
        untrusted: list[str] = []
        for table, settings in tables.items():
            for setting in settings:
                self._value(table, setting, untrusted)
        if untrusted:
            yield (
                f"{SETTINGS_FILE} widens what tools may do ({', '.join(untrusted)}), so those keys are ignored. "
                "Read the file, then run `scouthost trust`."
            )

    def _value(self, table: Sequence[str], setting: Setting, untrusted: list[str]) -> Any:
        """Return the value in force. Its key is added to `untrusted` if a file's value is ignored for lack of trust."""
        key = ".".join((*table, setting.name))
        value = setting.default
        for file in self._files:
            if setting.name in (given := file.table(*table)):
                wanted = self._check(setting.annotation, given[setting.name], f"{key} in {file.path}")
                if file.trusted or wanted == value or not _widens(setting, wanted):
                    value = wanted
                else:
                    untrusted.append(key)
        if setting.variable and (text := os.environ.get(setting.variable)):
            written: object = text
            if get_origin(setting.annotation) is list:
                written = list(filter(None, text.split(os.pathsep)))
            value = self._check(setting.annotation, written, f"The variable {setting.variable}")
        return value


def _widens(setting: Setting, value: Any) -> bool:
    if callable(setting.needs_trust):
        return setting.needs_trust(value)
    return setting.needs_trust and value is not False  # turning a switch off can only narrow


def _read(path: Path, *, own: bool) -> SettingsFile | None:
    if not path.is_file():
        return None
    import tomllib

    content = path.read_bytes()
    try:
        return SettingsFile(path, tomllib.loads(content.decode("utf-8-sig")), own or is_trusted(path, content))
    except UnicodeDecodeError:
        raise ParameterError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ParameterError(f"{path} is not valid TOML: {error}. Mend that line.") from None
