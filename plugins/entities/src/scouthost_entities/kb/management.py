"""Registering, removing and listing databases."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scouthost import Change, Context, ParameterError, git_ignore_warning
from scouthost_entities.kb.citations import ELSEWHERE, citation_of, kept_elsewhere
from scouthost_entities.kb.index import Index
from scouthost_entities.kb.places import STORE
from scouthost_entities.kb.registry import NAME, Database, KnowledgeBase


def register(context: Context, where: str, name: str, file: Path, options: dict[str, Any]) -> dict[str, Any]:
    if not re.fullmatch(NAME, name):
        raise ParameterError(f"{name[:210]!r} is not a database name. Use up to 200 letters, digits, `.`, `_` and `-`.")
    for role in ("source", "target"):
        if not options[role].strip():
            raise ParameterError(f"{role} is empty. Give the name of a column; tsv_info lists them.")
    knowledge_base = _writable(context, where)
    if identifiers := options.get("identifiers"):
        options = options | {"identifiers": knowledge_base.spelling(identifiers)}
    database = Database(name, knowledge_base.spelling(file), options)
    # Indexing first keeps a registration that cannot work out of the registry.
    index = Index(context, knowledge_base, database)
    index.identifiers.check()
    with _changing(context, knowledge_base, f"register {name}") as change:
        before = knowledge_base.databases()
        # A registry on another git branch is out of sight of `job gc`, but its pin is not.
        context.host.jobs.pins.add(citation_of(knowledge_base, database))
        knowledge_base.save(change, name, database)
    result = _describe(knowledge_base, database) | index.summary | {"databases": sorted({*before, name})}
    if index.summary["undirected"] and "undirected" not in options:
        context.warn(
            f"Both sides are {index.summary['source']}, so pairs hold in reverse too. If not, set undirected=false."
        )
    if (earlier := before.get(name)) and earlier != database:
        context.warn(f"{name} was already registered; `replaced` holds what it was.")
        result["replaced"] = {"source_file": earlier.file, "options": earlier.options}
    return result


def remove(context: Context, where: str, name: str) -> dict[str, Any]:
    knowledge_base = _writable(context, where)
    with _changing(context, knowledge_base, f"remove {name}") as change:
        database = knowledge_base.database(name)
        knowledge_base.save(change, name, None)
    return _describe(knowledge_base, database) | {"databases": sorted(knowledge_base.databases())}


def list_databases(context: Context, where: str) -> dict[str, Any]:
    knowledge_base = KnowledgeBase.find(context.host, where)
    if not knowledge_base.is_in_store and not knowledge_base.directory.is_dir():
        raise ParameterError(f"There is no knowledge base at {knowledge_base.shown}. kb_register makes one.")
    listed = []
    for name, database in sorted(knowledge_base.databases().items()):
        entry = {"name": name, "description": database.options.get("description"), "source_file": database.file}
        try:
            entry |= Index(context, knowledge_base, database).summary
        except ParameterError as error:
            context.warn(f"{name} cannot be opened: {error}")
            entry["error"] = str(error)
        listed.append(entry | {"options": database.options})
    return {"knowledge_base": knowledge_base.shown, "namespace": knowledge_base.namespace, "databases": listed}


def _describe(knowledge_base: KnowledgeBase, database: Database) -> dict[str, Any]:
    return {
        "knowledge_base": knowledge_base.shown,
        "name": database.name,
        "source_file": database.file,
        "options": database.options,
    }


def _writable(context: Context, where: str) -> KnowledgeBase:
    knowledge_base = KnowledgeBase.find(context.host, where)
    if not knowledge_base.is_in_store:
        context.host.access.check_write(knowledge_base.directory / "config/registry")
    if knowledge_base.directory.exists() and not knowledge_base.directory.is_dir():
        raise ParameterError(f"knowledge_base: {knowledge_base.shown} is a file. Give a folder, or leave it out.")
    return knowledge_base


@contextmanager
def _changing(context: Context, knowledge_base: KnowledgeBase, what: str) -> Iterator[Change]:
    host = context.host
    stores = [storage_map for storage_map in host.storage_maps(STORE) if storage_map.directory == host.root / STORE]
    is_new = not (host.root / knowledge_base.shown).exists()
    with host.change(f"{what} in {knowledge_base.shown}", job=context.job, stores=stores) as change:
        yield change
        if not knowledge_base.is_in_store and knowledge_base.shown not in (known := kept_elsewhere(host)):
            change.write(host.root / ELSEWHERE, json.dumps([*known, knowledge_base.shown], indent=1) + "\n")
    if is_new and (warning := git_ignore_warning(host.root, host.root / knowledge_base.shown)):
        context.warn(warning)
