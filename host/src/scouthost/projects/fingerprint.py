"""What stands for a plugin's code in a job's id: a version where that can be believed, else the files themselves."""

from __future__ import annotations

import importlib.util
import os
import re
import sys
from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from scouthost.base.digests import Digests, digest_json
from scouthost.observations.installed import Site, normal_name, split_at_site, version_of
from scouthost.plugins.discovery import STARTED, InstalledPlugin
from scouthost.tasks.info import Code


def installed_code(top: str, plugin: str | None, installed: Mapping[str, InstalledPlugin], digests: Digests) -> Code:
    """Count the package, the plugin, the plugins that it requires, and the versions of their libraries."""
    by_distribution = {normal_name(os.path.basename(entry.record).split("-")[0]): entry for entry in installed.values()}
    entries = [installed[plugin]] if plugin and plugin in installed else []
    parts: dict[str, str] = {}
    for entry in entries:
        for requirement in entry.dist.requires or ():
            name = normal_name(re.split(r"[^\w.-]", requirement)[0])
            if name in by_distribution:
                if by_distribution[name] not in entries:
                    entries.append(by_distribution[name])
            elif name != "scouthost":
                parts[f"package {name}"] = _version(name)
    outdated = False
    for name in {top, *(entry.module.partition(".")[0] for entry in entries)} - {"scouthost", *sys.stdlib_module_names}:
        parts[f"package {name}"], files = _state_of(name, digests)
        outdated |= name in sys.modules and any(file.stat().st_ctime_ns > STARTED for file in files)
    return Code.of(parts, outdated)


def _state_of(top: str, digests: Digests) -> tuple[str, list[Path]]:
    """Return what stands for a top-level module, and the files that change when it does."""
    spec = importlib.util.find_spec(top)
    place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    if not place:
        return "missing", []
    if location := split_at_site(place):
        site = Site(location[0])
        records = [site.distributions[owner] for owner in site.owners_of(location[1])]
        # A local version, such as 0.1.0+src, stays the same while the code changes.
        if records and not any("+" in record.name for record in records):
            return " ".join(map(version_of, records)), records
    below = sorted(file for file in Path(place).rglob("*") if file.is_file() and "__pycache__" not in file.parts)
    files = below or [Path(place)]
    return digest_json([(os.path.relpath(file, place), digests.of(file)) for file in files])[:16], files


def _version(distribution: str) -> str:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return "missing"
