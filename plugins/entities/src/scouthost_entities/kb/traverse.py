"""Paths through several databases: each rule is a table of pairs, and the tables are joined on their variables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from scouthost import Context, ParameterError
from scouthost_entities.identifiers import Identifiers, counted, examples
from scouthost_entities.kb.index import Index
from scouthost_entities.kb.pairs import lookup
from scouthost_entities.kb.query import PAIR, Page, with_evidence
from scouthost_entities.kb.registry import KnowledgeBase
from scouthost_entities.kb.rules import Step, is_variable, parse_rules

MAX_PATHS = 10_000_000


class _Side(NamedTuple):
    """The source or the target of a database."""

    database: Index
    role: str

    @property
    def format(self) -> str:
        return self.database.formats[self.role]


class _Link:
    """The pairs that one step allows.

    Attributes:
        pairs: The columns `<number> source` and `<number> target`, as the database writes them, and one for each
            variable, as the first step that names it writes it.
    """

    def __init__(self, number: int, step: Step, index: Index) -> None:
        self.step = step
        self.index = index
        self.evidence = index.matching(step.conditions)
        self.terms = {"source": step.source, "target": step.target}
        self.variables = list(dict.fromkeys(filter(is_variable, self.terms.values())))
        self.columns = {role: f"{number} {role}" for role in PAIR}
        self.pairs = self.evidence.select(PAIR).rename(self.columns)

    def keep(self, role: str, identifiers: list[str]) -> None:
        own = self.index.identify(given := pl.Series(identifiers, dtype=pl.String), role)
        for absent in given.filter(~self.index.holds(own, role)).head(5):
            self.index.warn(f"{absent[:80]} is in no pair as {self.index.summary[role]}. Check the rule's direction.")
        self.pairs = self.pairs.filter(pl.col(self.columns[role]).is_in(own.implode()))

    def bind(self, role: str, first: _Side) -> None:
        """Add the column of a side's variable, translated if the step that first names it has another format."""
        variable, values = self.terms[role], self.pairs[self.columns[role]]
        if (side := _Side(self.index, role)).format != first.format:
            values = _in_format_of(values, side, first)
        if variable in self.pairs.columns:
            self.pairs = self.pairs.filter(self.pairs[variable] == values)
        else:
            self.pairs = self.pairs.with_columns(values.alias(variable))

    def describe(self, paths: pl.DataFrame) -> list[dict[str, Any]]:
        pairs = paths.select(pl.col(column).alias(role) for role, column in self.columns.items())
        columns = dict(map(self.index.column, self.index.summary["fields"]))
        return [{"database": self.index.name} | row for row in with_evidence(pairs, self.evidence, columns)]


def traverse(context: Context, where: str, rules: Sequence[str], page: Page) -> dict[str, Any]:
    steps, limits = parse_rules(rules)
    knowledge_base = KnowledgeBase.find(context.host, where)
    databases = [knowledge_base.database(name) for name in dict.fromkeys(step.database for step in steps)]
    indexes = {database.name: Index(context, knowledge_base, database) for database in databases}
    links = [_Link(number, step, indexes[step.database]) for number, step in enumerate(steps)]
    variables = _bind(links, limits)
    _prune(links, context)
    paths = _join(links, context)
    shown = page.of(paths.sort([column for link in links for column in link.columns.values()]))
    values = {name: paths[name].unique().sort() for name in variables}
    return {
        "assignments": {name: identifiers.head(page.limit).to_list() for name, identifiers in values.items()},
        "counts": {name: len(identifiers) for name, identifiers in values.items()},
        **page.position(paths.height),
        "paths": [list(path) for path in zip(*(link.describe(shown) for link in links), strict=True)],
    }


def _bind(links: Sequence[_Link], limits: Mapping[str, list[str]]) -> list[str]:
    """Narrow each link to the identifiers that the rules name, give it its variables, and return all their names."""
    firsts: dict[str, _Side] = {}
    for link in links:
        for role, term in link.terms.items():
            if not is_variable(term):
                link.keep(role, [term])
                continue
            if term in limits and term not in firsts:
                link.keep(role, limits[term])
            link.bind(role, firsts.setdefault(term, _Side(link.index, role)))
    return list(firsts)


def _in_format_of(values: pl.Series, side: _Side, other: _Side) -> pl.Series:
    files = Identifiers([*side.database.identifiers.files, *other.database.identifiers.files])
    source, target = files.find(side.format), files.find(other.format)
    if source is None or target is None or source == target:
        return values
    warn = side.database.warn
    found = lookup(values, files.mapping(source, target, warn), target, warn)
    if len(unmapped := values.filter(found.is_null()).unique(maintain_order=True)):
        warn(f"{counted(unmapped)} no {target}, and so can be on no path: {examples(unmapped)}.")
    return found


def _prune(links: Sequence[_Link], context: Context) -> None:
    """Drop the pairs that another step rules out, so that the order of the rules does not decide the cost."""
    for sweep in (links, links[::-1], links):
        allowed: dict[str, pl.Series] = {}
        for link in sweep:
            context.check_cancelled()
            for name in (name for name in link.variables if name in allowed):
                link.pairs = link.pairs.filter(pl.col(name).is_in(allowed[name].implode()))
            allowed |= {name: link.pairs[name].unique() for name in link.variables}


def _join(links: Sequence[_Link], context: Context) -> pl.DataFrame:
    waiting = sorted(links, key=lambda link: link.pairs.height)
    paths = waiting.pop(0).pairs.unique()
    while waiting:
        context.check_cancelled()
        link = max(waiting, key=lambda link: sum(name in paths.columns for name in link.variables))
        waiting.remove(link)
        pairs, shared = link.pairs.unique(), [name for name in link.variables if name in paths.columns]
        if (size := _size_of_join(paths, pairs, shared)) > MAX_PATHS:
            raise ParameterError(
                f"The rule `{' '.join(link.step[:3])}` makes {size:,} paths, and the limit is {MAX_PATHS:,}. "
                "Limit a variable with `?name = A,B`, add a condition, or check that the rules share their variables."
            )
        paths = paths.join(pairs, on=shared) if shared else paths.join(pairs, how="cross")
    return paths


def _size_of_join(left: pl.DataFrame, right: pl.DataFrame, shared: list[str]) -> int:
    if not shared:
        return left.height * right.height
    counts = left.group_by(shared).len("left").join(right.group_by(shared).len("right"), on=shared)
    return int((counts["left"].cast(pl.Int64) * counts["right"]).sum())
