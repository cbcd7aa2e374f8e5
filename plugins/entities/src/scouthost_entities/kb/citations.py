"""What the registries cite, so that `job gc` keeps a job whose result is a database."""

from __future__ import annotations

import json
from pathlib import Path

from scouthost import Citation, Host, ParameterError
from scouthost_entities.kb.places import STORE
from scouthost_entities.kb.registry import Database, KnowledgeBase

ELSEWHERE = f"{STORE}/.elsewhere.json"
"""The knowledge bases outside the store in which this project has registered something."""


def kept_elsewhere(host: Host) -> list[str]:
    try:
        return [str(place) for place in json.loads((host.root / ELSEWHERE).read_bytes())]
    except FileNotFoundError:
        return []
    except (ValueError, TypeError) as error:
        raise ParameterError(f"{ELSEWHERE} cannot be read: {error}. Mend it, or restore it from git.") from None


def citations(host: Host) -> list[Citation]:
    in_store = sorted(file.parents[1] for file in (host.root / STORE).glob("*/config/registry"))
    elsewhere = (host.root / place for place in kept_elsewhere(host))
    found = []
    for directory in (*in_store, *(place for place in elsewhere if place.is_dir())):
        base = KnowledgeBase(host, directory)
        found += [citation_of(base, database) for database in base.databases().values()]
    return found


def citation_of(base: KnowledgeBase, database: Database) -> Citation:
    """Return the files and jobs that one registration rests on."""
    host = base.host
    written = [database.file, *database.identifier_files, *base.identifier_files]
    files = tuple(host.access.relative(base.locate(place)) for place in written)
    place = base.directory.name if base.directory.parent == host.root / STORE else base.shown
    source = f"kb:{database.name}" if place == "default" else f"kb:{place}/{database.name}"
    return Citation(source, tuple(filter(None, map(_job_of, files))), files)


def _job_of(file: str) -> str | None:
    parts = Path(file).parts
    return "/".join(parts[2:5]).removesuffix(".files") if parts[:2] == ("var", "jobs") and len(parts) > 4 else None
