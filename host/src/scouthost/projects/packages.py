"""What stands for installed code in a job's hash: a version where that can be believed, else the files themselves."""

from __future__ import annotations

import hashlib
import importlib.machinery
import importlib.util
import json
import os
import re
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlparse

from scouthost.projects.opens import noting_opens, project_files
from scouthost.projects.watch import Watch

_STARTED = time.time_ns()


class Code(NamedTuple):
    """The code that a task reaches.

    Attributes:
        parts: A digest or version for each function, constant, file and package.
        digest: Of all the parts.
        outdated: An installed package changed after this process began, so it may hold the old code.
        sources: The files of those packages that count by their files.
    """

    parts: Mapping[str, str]
    digest: str
    outdated: bool
    sources: frozenset[str]

    @classmethod
    def of(cls, parts: Mapping[str, str], outdated: bool = False, sources: Iterable[Path] = ()) -> Code:
        ordered = dict(sorted(parts.items()))
        return cls(
            ordered, hashlib.sha256(json.dumps(ordered).encode()).hexdigest(), outdated, frozenset(map(str, sources))
        )

    def agrees_with(self, earlier: Mapping[str, str]) -> bool:
        """Whether it has these parts, but for packages that were missing: a task may have extended `sys.path`."""
        differing = [name for name in {*self.parts, *earlier} if self.parts.get(name) != earlier.get(name)]
        was_missing = all(
            name.startswith("package ") and earlier.get(name, "missing") == "missing" for name in differing
        )
        return not differing or (was_missing and "missing" in earlier.values())


class Version(NamedTuple):
    text: str
    outdated: bool
    sources: Sequence[Path] = ()


def find_installed(top: str) -> importlib.machinery.ModuleSpec | None:
    try:
        return importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return None


def drop_outdated_bytecode(top: str, root: Path) -> None:
    """For a package that is installed from inside the project, such as its src/.

    Python believes a .pyc whose source has the same size and second, so a quick edit would run the old code.
    """
    with noting_opens(None):
        # Its neighbours too, since it may import them.
        places = (str(place if place.parent == root else place.parent) for place in _places_of(top))
        for place in project_files(places, root):
            for source in place.rglob("*.py") if place.is_dir() else [place]:
                compiled = Path(importlib.util.cache_from_source(str(source)))
                with suppress(OSError):
                    if compiled.stat().st_mtime_ns <= source.stat().st_ctime_ns:
                        compiled.unlink()


def _places_of(top: str) -> list[Path]:
    spec = find_installed(top)
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [Path(place) for place in places if place]


def is_installed_from(top: str, root: Path) -> bool:
    """Whether a package in the project's folder is also installed from there, as `pip install -e .` does."""
    with noting_opens(None):
        if [place.resolve() for place in _places_of(top)] != [root / top]:
            return False
        for origin in (file for folder in sys.path for file in Path(folder).glob("*.dist-info/direct_url.json")):
            with suppress(OSError, ValueError, KeyError):
                if Path(unquote(urlparse(json.loads(origin.read_bytes())["url"]).path)).resolve() == root:
                    return True
    return False


def package_version(top: str, watch: Watch) -> Version | None:
    """The version of a top-level module. None for the standard library and for the host, which do not count."""
    if not top or top in sys.stdlib_module_names or top == "scouthost":
        return None
    # A namespace package has several places, of which some may be editable.
    if not (versions := [_version_at(top, place, watch) for place in dict.fromkeys(_places_of(top))]):
        return Version("missing", False)
    text, sources = " ".join(each.text for each in versions), [file for each in versions for file in each.sources]
    return Version(text, any(each.outdated for each in versions), sources)


def _version_at(top: str, place: Path, watch: Watch) -> Version:
    records = _distribution_records(top, place.parent, watch)
    # A local version, such as 0.1.0+src, stays the same while the code changes.
    if records and not any("+src" in record.name for record in records):
        return Version(" ".join(record.stem for record in records), _is_newer(top, records))
    files = watch.files(place) if place.is_dir() else [place]
    listing = json.dumps([(os.path.relpath(file, place), watch.digest(file)) for file in files])
    return Version(hashlib.sha256(listing.encode()).hexdigest()[:16], _is_newer(top, files), files)


def package_versions(tops: Iterable[str], watch: Watch) -> dict[str, Version]:
    """The versions of these modules, and of all that is imported by any which counts by its files."""
    versions: dict[str, Version] = {}
    pending, seen = list(tops), set[str]()
    for top in pending:
        if top not in seen and (version := package_version(top, watch)):
            versions[top] = version
            pending += (
                name for file in version.sources if file.suffix == ".py" for name in watch.ask(file, imported_tops)
            )
        seen.add(top)
    return versions


def imported_tops(path: str) -> list[str]:
    """The top-level modules that a file seems to import."""
    text = Path(path).read_text(encoding="utf-8", errors="replace") if os.path.isfile(path) else ""
    found = re.findall(r"(?m)^[ \t]*(?:from[ \t]+(\w[\w.]*)[ \t]+import\b|import[ \t]+([\w., \t]+))", text)
    return sorted({name for pair in found for name in re.findall(r"(?:^|,)\s*(\w+)", "".join(pair))})


def _distribution_records(top: str, site: Path, watch: Watch) -> list[Path]:
    # importlib.metadata.packages_distributions() answers this too, but takes longer than a whole CLI call.
    records = [site / name for name in watch.names(site) or () if name.endswith((".dist-info/", ".egg-info/"))]
    versioned = [record for record in records if "-" in record.stem]
    if named := [record for record in versioned if record.name.split("-")[0].lower() == top.lower()]:
        return named
    owns = re.compile(rb"(?m)^" + re.escape(top.encode()) + rb"[/.]")
    return [each for each in versioned if (each / "RECORD").is_file() and owns.search((each / "RECORD").read_bytes())]


def _is_newer(top: str, paths: list[Path]) -> bool:
    return top in sys.modules and any(path.exists() and path.stat().st_ctime_ns > _STARTED for path in paths)
