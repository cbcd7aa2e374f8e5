"""The process that answers one query. It reads a `Request` from its standard input."""

from __future__ import annotations

import json
import math
import os
import re
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

import duckdb
import polars as pl

from scouthost import ParameterError
from scouthost_sql.faults import explain
from scouthost_sql.messages import ANSWER, REPORT, Report, Request, Table
from scouthost_sql.statement import Statement
from scouthost_tsv import scan_frame

# DuckDB would write a sum of integers to Parquet as a float, and these others in forms that polars cannot read.
_WIDE_INTEGER = re.compile(r"\bU?HUGEINT\b")
_STORED_AS_TEXT = re.compile(r"\b(INTERVAL|UUID|BIT|BIGNUM|TIME WITH TIME ZONE|UNION|VARIANT|GEOMETRY)\b")
_SECONDS_OF_GRACE = 5


class Rows:
    """A lazy frame as DuckDB scans it: a new stream each time, so that a table can be joined with itself."""

    def __init__(self, frame: pl.LazyFrame) -> None:
        # DuckDB cannot take polars' column with no type, or its widest integers.
        self._frame = frame.cast({pl.Null: pl.String, pl.Int128: pl.Decimal(38, 0)})

    def __arrow_c_schema__(self) -> object:
        return self._frame.collect_schema().__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.collect_batches(lazy=True).__arrow_c_stream__(requested_schema)


class Answerer:
    """Answers a request with a DuckDB that can open no file outside the scratch folder. We read the tables for it."""

    def __init__(self, request: Request) -> None:
        self.warnings: list[str] = []
        self._request = request
        self._scratch = Path(request["scratch"])
        self._columns: dict[str, Sequence[str]] = {}
        self._connection = _connect(self._scratch, request["memory_bytes"] // 2)

    def answer(self) -> None:
        try:
            statement = Statement(self._connection, self._request["query"])
            for table in self._request["tables"]:
                if statement.uses_table(table["names"]):
                    self._register(table, statement)
            self._write(statement)
        except duckdb.Error as error:
            raise explain(error, self._request["tables"], self._columns) from None
        if statement.uses_clock_or_chance:
            self.warnings.append("The query uses the clock or chance, so a replay gives the answer that it first got.")

    def _register(self, table: Table, statement: Statement) -> None:
        def choose(columns: Sequence[str]) -> Sequence[str]:
            self._columns[table["names"][0]] = columns
            return statement.columns_needed(columns)

        kept_bytes = self._request["memory_bytes"] // 4 // len(self._request["tables"])
        frame = scan_frame(table["path"], columns=choose, kept_bytes=kept_bytes, warn=self.warnings.append)
        for name in table["names"]:
            self._connection.register(name, Rows(frame))

    def _write(self, statement: Statement) -> None:
        relation = self._connection.sql(statement.text).project("*")  # which numbers the names that repeat
        if statement.leaves_order_open:  # so that the same query and files give the same bytes
            relation = relation.order("ALL")
        columns, wide = [], []
        for position, (name, dtype) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
            value = f"#{position}"
            if _STORED_AS_TEXT.search(str(dtype)):
                value = f"{value}::VARCHAR"
            elif _WIDE_INTEGER.search(str(dtype)):
                value = f"{value}::{_WIDE_INTEGER.sub('DECIMAL(38, 0)', str(dtype))}"
            if _WIDE_INTEGER.fullmatch(str(dtype)):
                wide.append(position - 1)
            columns.append(value + ' AS "' + name.replace('"', '""') + '"')
        answer = self._scratch / ANSWER
        relation.project(", ".join(columns)).write_parquet(str(answer))
        if wide:
            _narrow_integers(answer, wide)


def _connect(scratch: Path, memory_bytes: int) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "memory_limit": f"{memory_bytes}B",
            "temp_directory": str(scratch),
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_community_extensions": False,
            "allow_persistent_secrets": False,
            "python_enable_replacements": False,
        }
    )
    # The answer must not depend on the machine's time zone or calendar.
    connection.execute("SET TimeZone = 'UTC'; SET Calendar = 'gregorian'")
    connection.execute("SET allowed_directories = ?", [[str(scratch)]])
    connection.execute("SET enable_external_access = false; SET lock_configuration = true")
    return connection


def _narrow_integers(answer: Path, positions: list[int]) -> None:
    """Make ordinary integers of those of these columns whose values fit."""
    frame = pl.scan_parquet(answer, glob=False)
    fits = frame.select((pl.nth(positions).abs() < 1 << 63).all()).collect(engine="streaming").row(0)
    narrow = [position for position, does_fit in zip(positions, fits, strict=True) if does_fit]
    narrowed = answer.with_suffix(".narrowed")
    frame.with_columns(pl.nth(narrow).cast(pl.Int64)).sink_parquet(narrowed)
    narrowed.replace(answer)


def main() -> None:
    request: Request = json.load(sys.stdin)
    # The job enforces the time limit. This ends the process if the job itself has been killed.
    signal.alarm(math.ceil(min(request["seconds"], 1e9)) + _SECONDS_OF_GRACE)
    answerer = Answerer(request)
    refusal = None
    try:
        answerer.answer()
    except ParameterError as error:
        refusal = str(error)
    report = Report(warnings=answerer.warnings, refusal=refusal)
    Path(request["scratch"], REPORT).write_text(json.dumps(report))
    # A query with a LIMIT leaves its readers in mid-stream, and an orderly exit would wait for them.
    os._exit(0)


if __name__ == "__main__":
    main()
