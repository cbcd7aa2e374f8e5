"""Finding plugins and their hooks quickly, since every command pays for it."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import Distribution, EntryPoint


def find_entry_points(group: str) -> list[EntryPoint]:
    """As `importlib.metadata.entry_points`, but parsing only the distributions that mention the group."""
    header, seen = f"[{group}]".encode(), set[str]()
    found: list[EntryPoint] = []
    for folder, record in _distribution_records():
        # Of two installations of one distribution, Python imports the first.
        if (name := record.rpartition(".")[0].partition("-")[0].lower()) not in seen:
            seen.add(name)
            with suppress(OSError), open(f"{folder}/{record}/entry_points.txt", "rb", buffering=0) as file:
                if header in file.read():
                    found += Distribution.at(f"{folder}/{record}").entry_points.select(group=group)
    return sorted(found, key=lambda entry: entry.name)


def _distribution_records() -> Iterator[tuple[str, str]]:
    for folder in map(os.path.abspath, sys.path):
        with suppress(OSError):
            yield from ((folder, name) for name in os.listdir(folder) if name.endswith((".dist-info", ".egg-info")))


class Implementations:
    """The functions of a plugin that are marked `@hookimpl`. Given the module, pluggy would inspect all its names."""

    def __init__(self, plugin: object) -> None:
        members = {name: getattr(plugin, name, None) for name in dir(plugin)}
        vars(self).update({name: each for name, each in members.items() if hasattr(each, "scouthost_impl")})

    def __dir__(self) -> list[str]:
        return list(vars(self))
