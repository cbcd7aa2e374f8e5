"""What stands for a plugin's code in a job's hash."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, version

from scouthost.plugins.discovery import InstalledPlugin
from scouthost.projects.packages import Code, package_version
from scouthost.projects.watch import Watch


def installed_code(top: str, plugin: str | None, installed: Mapping[str, InstalledPlugin]) -> Code:
    """The package, the plugin, the plugins that it requires, and the versions of the libraries that they require."""
    by_distribution = {
        _normal(os.path.basename(entry.record).rpartition(".")[0].split("-")[0]): entry for entry in installed.values()
    }
    entries = [installed[plugin]] if plugin and plugin in installed else []
    parts: dict[str, str] = {}
    for entry in entries:
        for requirement in entry.dist.requires or ():
            name = _normal(re.split(r"[^\w.-]", requirement)[0])
            if name in by_distribution:
                entries += [by_distribution[name]] if by_distribution[name] not in entries else []
            elif name != "scouthost":
                parts[f"package {name}"] = _version(name)
    watch = Watch()
    versions = {name: package_version(name, watch) for name in {top, *(each.module.split(".")[0] for each in entries)}}
    parts |= {f"package {name}": found.text for name, found in versions.items() if found}
    return Code.of(parts, outdated=any(found.outdated for found in versions.values() if found))


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _version(distribution: str) -> str:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return "missing"
