"""What a query's syntax tree says: whether it only reads, which columns it needs, and whether it fixes an order."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import duckdb

from scouthost import ParameterError

# All other table functions read files, or read or change the engine's state.
_TABLE_FUNCTIONS = {
    "generate_series",
    "histogram",
    "histogram_values",
    "json_each",
    "json_tree",
    "range",
    "repeat",
    "unnest",
}
_UNREPEATABLE = re.compile(
    r"random|gen_random_uuid|uuid(v\d)?|now|today|(get_)?current_(local)?(date|time|timestamp)|localtime(stamp)?"
    r"|transaction_timestamp"
)
_ONLY_QUERIES = (
    "sql_query only reads, so it takes one SELECT, DESCRIBE, SUMMARIZE or PIVOT. Use WITH for several steps, and "
    "tsv_export to save the answer."
)


class Statement:
    """One query that only reads. Anything else is refused."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, query: str) -> None:
        statements = connection.extract_statements(query)
        if len(statements) != 1:
            raise ParameterError(f"The query has {len(statements)} statements. {_ONLY_QUERIES}")
        self.text = query
        # DuckDB has no tree for a PIVOT that must first find its own columns, but has for one that lists them.
        self._nodes: list[dict[str, Any]] = []
        self._is_pivot = statements[0].type.name == "MULTI" and _is_plain_pivot(query)
        if self._is_pivot:
            return
        ((serialized,),) = connection.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
        tree = json.loads(serialized)
        if tree["error"]:
            raise ParameterError(_ONLY_QUERIES)
        self._nodes = list(_nodes_of(tree))
        for node in self._having(type="TABLE_FUNCTION"):
            if (name := node["function"].get("function_name", "").lower()) not in _TABLE_FUNCTIONS:
                raise ParameterError(
                    f"{name}() is not available. Give each file in files, and call it by its stem: FROM penguins."
                )

    def uses_table(self, names: Sequence[str]) -> bool:
        """Tell whether the query may read the table with these names."""
        lists_tables = any(node.get("query") is None for node in self._having(type="SHOW_REF"))
        if lists_tables or self._is_pivot:
            return lists_tables or any(name.lower() in self.text.lower() for name in names)
        return not self._words().isdisjoint(name.lower() for name in names)

    def columns_needed(self, columns: Sequence[str]) -> Sequence[str]:
        """Return those of a table's columns that the query may read. When in doubt, that is all of them."""
        if self._takes_whole_rows() or len({name.lower() for name in columns}) < len(columns):
            return columns
        words = self._words()
        return [name for name in columns if name.lower() in words]

    @property
    def leaves_order_open(self) -> bool:
        """Tell whether its rows could come in another order each time, since it regroups them and does not sort."""
        if self._is_pivot:
            return not re.search(r"(?i)\border\s+by\b", self.text)
        if self._having(type="SHOW_REF"):
            return False
        queries = [node for node in self._nodes if "modifiers" in node]
        modifiers = {modifier["type"] for query in queries for modifier in query["modifiers"]}
        if "ORDER_MODIFIER" in {modifier["type"] for modifier in queries[0]["modifiers"]}:
            return False
        is_grouped = any(query.get("group_expressions") for query in queries)
        is_grouped |= bool(self._having(aggregate_handling="FORCE_AGGREGATES")) or "DISTINCT_MODIFIER" in modifiers
        is_joined = any(self._having(type=kind) for kind in ("JOIN", "PIVOT")) or self._having(setop_all=False)
        is_joined = is_joined or self._having(**{"class": "WINDOW"}) or self._having(**{"class": "SUBQUERY"})
        # An order that an inner query asked for is left alone.
        return bool(is_grouped or is_joined) and "ORDER_MODIFIER" not in modifiers

    @property
    def uses_clock_or_chance(self) -> bool:
        called = [node["function_name"] for node in self._nodes if "function_name" in node]
        keywords = [node["column_names"][0] for node in self._having(type="COLUMN_REF")]
        called += [word for word in keywords if word.lower().startswith(("current_", "localtime"))]
        samples = any(node.get("repeatable") is False for node in self._nodes)
        return samples or any(_UNREPEATABLE.fullmatch(name.lower()) for name in called)

    def _having(self, **members: object) -> list[dict[str, Any]]:
        return [node for node in self._nodes if all(node.get(name) == value for name, value in members.items())]

    def _words(self) -> set[str]:
        """Return every text in the tree, which has all the names that the query uses among them."""
        values = [value for node in self._nodes for value in node.values()]
        values += [item for value in values if isinstance(value, list) for item in value]
        return {value.lower() for value in values if isinstance(value, str)}

    def _takes_whole_rows(self) -> bool:
        """Tell whether it can reach columns without naming them."""
        kinds = ("STAR", "POSITIONAL_REFERENCE", "PIVOT", "SHOW_REF", "TABLE_FUNCTION")
        if self._is_pivot or self._having(ref_type="NATURAL") or any(self._having(type=kind) for kind in kinds):
            return True
        tables = self._having(type="BASE_TABLE")
        names = {name.lower() for table in tables for name in (table["table_name"], table["alias"])}
        is_used_as_value = any(node["column_names"][-1].lower() in names for node in self._having(type="COLUMN_REF"))
        return is_used_as_value or any(table["column_name_alias"] for table in tables)


def _nodes_of(value: Any) -> Iterator[dict[str, Any]]:
    """Yield each object in the tree, before those that it holds."""
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            yield value
            pending += reversed(value.values())
        elif isinstance(value, list):
            pending += reversed(value)


def _is_plain_pivot(query: str) -> bool:
    """Tell by its words that a statement is a query, and calls no function that reads files or the engine's state."""
    data, tokens = query.encode(), duckdb.tokenize(query)
    ends = [start for start, _ in tokens[1:]] + [len(data)]
    words = [
        data[start:end].decode().strip().strip('"').lower()
        for (start, kind), end in zip(tokens, ends, strict=True)
        if kind.name != "comment"
    ]
    if words[0] not in ("pivot", "pivot_wider", "select", "from", "with", "("):
        return False
    with duckdb.connect() as connection:
        listing = "SELECT function_name FROM duckdb_functions() WHERE function_type LIKE 'table%'"
        barred = {name for (name,) in connection.execute(listing).fetchall()} - _TABLE_FUNCTIONS
    return not any(word in barred and following == "(" for word, following in pairwise(words))
