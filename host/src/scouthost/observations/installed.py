"""Installed Python packages, each of which counts as a whole, by its distribution's record of its files."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

_IN_SITE = re.compile(r"(.*/(?:site|dist)-packages)(?:/([^/]*)|$)")


def split_at_site(path: str) -> tuple[str, str] | None:
    """Return the site-packages folder that holds a path, with the entry there that it lies in; or None if none does."""
    match = _IN_SITE.match(path) if "-packages" in path else None
    return (match[1], match[2] or "") if match else None


def normal_name(distribution: str) -> str:
    return re.sub(r"[-_.]+", "_", distribution).lower()


def distributions_in(site: str | Path) -> dict[str, Path]:
    """Return the `.dist-info` folder of each distribution in a folder, by its normal name."""
    with suppress(OSError):
        records = [name for name in os.listdir(site) if name.endswith(".dist-info")]
        return {normal_name(name.partition("-")[0]): Path(site, name) for name in sorted(records)}
    return {}


def version_of(record: Path) -> str:
    return record.stem.partition("-")[2]


class Site:
    """One site-packages folder, as it was when first asked about."""

    def __init__(self, folder: str) -> None:
        self.distributions = distributions_in(folder)
        self._owners: dict[str, list[str]] = {}
        self._records: dict[str, bytes] = {}

    def owners_of(self, entry: str) -> list[str]:
        """Return the distributions that installed an entry of the folder. A namespace package has several."""
        if entry not in self._owners:
            name = normal_name(entry.partition("-")[0].removesuffix(".py"))
            self._owners[entry] = [name] if name in self.distributions else self._search_records(entry)
        return self._owners[entry]

    def _search_records(self, entry: str) -> list[str]:
        if not self._records:
            for name, folder in self.distributions.items():
                with suppress(OSError):
                    self._records[name] = b"\n" + (folder / "RECORD").read_bytes()
        start = b"\n" + os.fsencode(entry)
        return [name for name, lines in self._records.items() if start + b"/" in lines or start + b"," in lines]
