"""From what a command read to the facts that the files which it wrote rest on."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from scouthost_exec.recording.log import stamp_of, status_of
from scouthost_exec.recording.steps import Effects

if TYPE_CHECKING:
    from scouthost import Host

_MOST_MISSING = 20
_NEVER = "changed meanwhile"


def facts_of(host: Host, lines: Iterable[list[Any]], effects: Effects) -> tuple[dict[str, str], list[str]]:
    """Return each fact with its state, as `host.facts` tells them, and what was used that cannot be checked."""
    seen: dict[str, str] = {}
    unseen: list[str] = []
    missing: list[str] = []
    listings: dict[str, tuple[list[str], bool]] = {}
    files: set[str] = set()
    for line in lines:
        match line:
            case ["read", path, None]:
                missing.append(path)
            case ["read", path, stamp]:
                files.add(path)
                seen.setdefault(f"file {host.access.relative(path)}", _digest_as_read(host, path, stamp, effects))
            case ["listed", folder, names, is_by_python]:
                listings.setdefault(folder, (names, is_by_python))
            case ["package", path]:
                site, entry = os.path.split(path)
                for name in host.facts.site(site).owners_of(entry):
                    seen[f"package {site}/{name}"] = host.facts.state(f"package {site}/{name}")
            case ["unseen", phrase]:
                unseen.append(phrase)
            case ["hidden", phrase]:
                unseen.append(f"what could not be traced ({phrase})")
    still_missing = [path for path in dict.fromkeys(missing) if path not in effects.wrote and not os.path.lexists(path)]
    seen |= {f"file {host.access.relative(path)}": "missing" for path in still_missing[:_MOST_MISSING]}
    for folder, (names, is_by_python) in listings.items():
        seen |= _matches(host, folder, names, _endings(folder, files, is_by_python), effects.wrote)
    return dict(sorted(seen.items())), unseen


def _digest_as_read(host: Host, path: str, stamp: list[int], effects: Effects) -> str:
    real = os.path.realpath(path)
    if stamp_of(status_of(real)) == stamp:
        return host.digests.of(real)
    return effects.earlier_digest(real) or _NEVER


def _endings(folder: str, files: Iterable[str], is_by_python: bool) -> set[str]:
    """Return the endings of the names that a listing was probably for. The empty one stands for all names.

    A shell lists a folder to expand `*.csv`, and nothing shows that pattern but the files which are then read.
    """
    endings = {os.path.splitext(path)[1] for path in files if os.path.dirname(path) == folder}
    # Python's libraries list the script's folder in search of plugins.
    return endings - {".py"} if is_by_python else endings or {""}


def _matches(
    host: Host, folder: str, names: list[str], endings: set[str], wrote: Mapping[str, str | None]
) -> dict[str, str]:
    facts = {}
    for ending in endings:
        # The command's own outputs are among the names from now on, whether or not they were then.
        own = {os.path.basename(path) for path, digest in wrote.items() if digest and os.path.dirname(path) == folder}
        matching = sorted(name for name in {*names, *own} if name.endswith(ending) and not name.startswith("."))
        facts[f"matches {host.access.relative(f'{folder}/*{ending}')}"] = "".join(f"{name}/" for name in matching)
    return facts
