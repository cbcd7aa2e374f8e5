"""Children, parents and neighbours in one database."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from scouthost import Context, ParameterError
from scouthost_entities.identifiers import counted, examples
from scouthost_entities.kb.index import Index
from scouthost_entities.kb.pairs import lookup
from scouthost_entities.kb.registry import KnowledgeBase

MAX_LIMIT = 1_000_000
PAIR = ["source", "target"]
_ROLES = {"children": ["source"], "parents": ["target"], "neighbours": PAIR}


class Page(NamedTuple):
    limit: int
    offset: int

    @classmethod
    def checked(cls, limit: int, offset: int) -> Page:
        if not 0 <= limit <= MAX_LIMIT or not 0 <= offset < 2**32:
            raise ParameterError(f"limit must lie between 0 and {MAX_LIMIT:,}, and offset between 0 and 2^32.")
        return cls(limit, offset)

    def of(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.slice(self.offset, self.limit)

    def position(self, total: int) -> dict[str, Any]:
        end = self.offset + self.limit
        return {"total": total, "next_offset": end if end < total else None}


class Question(NamedTuple):
    entities: list[str] | None
    direction: str
    fields: list[str] | None
    where: Mapping[str, str]
    source_format: str | None
    target_format: str | None


def query(context: Context, where: str, database: str, question: Question, page: Page) -> dict[str, Any]:
    knowledge_base = KnowledgeBase.find(context.host, where)
    index = Index(context, knowledge_base, knowledge_base.database(database))
    columns = dict(map(index.column, index.summary["fields"] if question.fields is None else question.fields))
    evidence = index.matching(question.where.items())
    absent: list[str] = []
    if question.entities is None:
        pairs = evidence.select(PAIR).unique(maintain_order=True)
        if index.summary["undirected"]:
            pairs = pairs.filter(pl.col("source") <= pl.col("target"))
    else:
        pairs, absent = _pairs_of(index, evidence, question.entities, question.direction)
    shown = page.of(pairs)
    matches = with_evidence(shown, evidence, columns)
    sides = {role: index.summary[role] for role in PAIR}
    for role, format in zip(PAIR, (question.source_format, question.target_format), strict=True):
        if format:
            sides[role] = index.identifiers.resolve(format)
            for match, text in zip(matches, _translated(index, shown[role], role, sides[role]), strict=True):
                match[role] = text
    return {
        "database": database,
        **sides,
        "undirected": index.summary["undirected"],
        "fields": list(columns),
        **page.position(pairs.height),
        "matches": matches,
        "not_found": absent,
    }


def with_evidence(pairs: pl.DataFrame, evidence: pl.DataFrame, columns: Mapping[str, str]) -> list[dict[str, Any]]:
    """Return the rows of `pairs`, each with the list of its pieces of evidence, in the order of the table."""
    if not columns:
        return [row | {"evidence": []} for row in pairs.to_dicts()]
    piece = pl.struct(pl.col(column).alias(name) for name, column in columns.items())
    wanted = evidence.join(pairs, on=PAIR, how="semi", maintain_order="left")
    return pairs.join(wanted.group_by(PAIR).agg(evidence=piece), on=PAIR, how="left", maintain_order="left").to_dicts()


def _pairs_of(
    index: Index, evidence: pl.DataFrame, entities: list[str], direction: str
) -> tuple[pl.DataFrame, list[str]]:
    """Return each entity's pairs, in the order asked, and the entities that the database does not hold on that side."""
    asked = pl.Series("entity", entities, pl.String).unique(maintain_order=True)
    # An undirected index holds each pair both ways, so one side finds them all.
    roles = _ROLES[direction][:1] if index.summary["undirected"] else _ROLES[direction]
    found, is_held = [], pl.repeat(False, len(asked), eager=True)
    for role in roles:
        own = index.identify(asked, role)
        is_held |= index.holds(own, role)
        candidates = evidence.select(PAIR).filter(pl.col(role).is_in(own.implode())).unique()
        named = pl.DataFrame({"entity": asked, role: own}).with_row_index("order")
        found.append(named.join(candidates, on=role).select("order", "entity", *PAIR))
    if len(absent := asked.filter(~is_held)):
        sides = " or ".join(dict.fromkeys(index.summary[role] for role in roles))
        hint = "" if len(roles) == 2 or index.summary["undirected"] else " Check the direction and the spelling."
        index.warn(f"{counted(absent)} no pair as {sides}: {examples(absent)}.{hint}")
    return pl.concat(found).unique().sort("order", *PAIR).drop("order"), absent.to_list()


def _translated(index: Index, identifiers: pl.Series, role: str, format: str) -> list[str]:
    if (held := index.format_of(role)) == format:
        return identifiers.to_list()
    found = lookup(identifiers, index.identifiers.mapping(held, format, index.warn), format, index.warn)
    if len(unmapped := identifiers.filter(found.is_null()).unique(maintain_order=True)):
        index.warn(f"{counted(unmapped)} no {format}, and stayed untranslated: {examples(unmapped)}.")
    return found.zip_with(found.is_not_null(), identifiers).to_list()
