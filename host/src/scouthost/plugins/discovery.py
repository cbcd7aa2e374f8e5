"""Finding plugins and their hooks quickly, since every command pays for it.

Importing `importlib.metadata` and letting it parse every distribution would take a sixth of a short command.
"""

from __future__ import annotations

import os
import pkgutil
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from importlib.metadata import Distribution

STARTED = time.time_ns()
"""No plugin was imported before this moment."""


class InstalledPlugin(NamedTuple):
    """An entry point.

    Attributes:
        name: The plugin's name.
        value: `module`, or `module:object`.
        record: Its distribution's metadata folder.
    """

    name: str
    value: str
    record: str

    @property
    def module(self) -> str:
        return self.value.partition(":")[0]

    @property
    def dist(self) -> Distribution:
        from importlib.metadata import Distribution

        return Distribution.at(self.record)

    def load(self) -> object:
        return pkgutil.resolve_name(self.value if ":" in self.value else f"{self.value}:")


def find_plugins(group: str) -> list[InstalledPlugin]:
    """Return the entry points of a group, by name."""
    seen: set[str] = set()
    found: list[InstalledPlugin] = []
    for folder, record in _distribution_records():
        # Of two installations of one distribution, Python imports the first.
        name = record.rpartition(".")[0].partition("-")[0].lower()
        if name not in seen:
            seen.add(name)
            found += _entry_points(f"{folder}/{record}", group)
    return sorted(found, key=lambda plugin: plugin.name)


def _entry_points(record: str, group: str) -> Iterator[InstalledPlugin]:
    """Read the lines `name = module:object [extras]` under `[group]` in a distribution's entry_points.txt."""
    with suppress(OSError), open(f"{record}/entry_points.txt", "rb", buffering=0) as file:
        text = "\n" + file.read().decode(errors="replace")
        section = text.partition(f"\n[{group}]")[2].partition("\n[")[0]
        for line in section.splitlines():
            name, _, value = line.partition("[")[0].partition("=")
            if value.strip():
                yield InstalledPlugin(name.strip(), "".join(value.split()), record)


def _distribution_records() -> Iterator[tuple[str, str]]:
    for folder in map(os.path.abspath, sys.path):
        with suppress(OSError):
            yield from ((folder, name) for name in os.listdir(folder) if name.endswith((".dist-info", ".egg-info")))
