"""Ranking the hits of all shelves together."""

import heapq
from collections.abc import Sequence

from scouthost import ParameterError
from scouthost_cortex.artifacts.claims import state_of
from scouthost_cortex.display import row
from scouthost_cortex.search.cache import Cache, texts_on
from scouthost_cortex.search.query import Query
from scouthost_cortex.store.shelf import Resource
from scouthost_cortex.store.workspace import Workspace
from scouthost_jobs import Checker


def search(workspace: Workspace, cache: Cache, text: str, types: Sequence[str], limit: int) -> str:
    if limit < 1:
        raise ParameterError("limit must be 1 or more.")
    query = Query(text)
    shelves = [shelf for type in types for shelf in workspace.shelves(type)]
    hits = []
    for rank, shelf in enumerate(shelves):
        for name, (passages, labels, fault) in texts_on(workspace, shelf, cache):
            if fault:
                workspace.warn(fault)
            for index, passage in enumerate(passages):
                if score := query.score(name, passage):
                    hits.append((-score, rank, name, index, labels))
    if len(hits) > limit:
        workspace.warn(f"These are the best {limit} of {len(hits)} matches. Add a word, or raise limit.")
    elif not hits and '"' in text:
        workspace.warn("Quotation marks are searched for like letters. Leave them out: a phrase ranks first anyway.")
    rows, checker = [], Checker(workspace.host)
    for _, rank, name, index, labels in heapq.nsmallest(limit, hits):
        shelf = shelves[rank]
        match = labels[index] if labels else query.snippet(_content(workspace, Resource(shelf, name)))
        state = [state_of(checker, Resource(shelf, name))] if shelf.type == "artifacts" else []
        rows.append(row(shelf.type, name, shelf.map.name, match, *state))
    return "\n".join(rows) or f'No matches for "{text}"'


def _content(workspace: Workspace, resource: Resource) -> str:
    return (resource.read(workspace.access) or b"").decode("utf-8-sig", errors="replace")
