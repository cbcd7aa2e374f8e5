"""DuckDB's errors as refusals that name the cure."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import duckdb

from scouthost import ParameterError, name_some
from scouthost_sql.messages import Table

_MOST_COLUMNS = 200
_LONGEST_MESSAGE = 1500


def explain(error: duckdb.Error, tables: Sequence[Table], columns: Mapping[str, Sequence[str]]) -> ParameterError:
    """Return the refusal for an error. `columns` has those of each table that was opened."""
    if isinstance(error, duckdb.OutOfMemoryException):
        return ParameterError(
            "The query was stopped, since it needs more memory than it may use. Check that each join has its "
            "condition, ask for fewer rows, or raise memory_megabytes under [plugins.sql] in plugins.toml."
        )
    names = ", ".join(_quoted(table["names"][0]) for table in tables)
    known = f"The tables are: {names}." if tables else "No files were given."
    if isinstance(error, duckdb.PermissionException) or "No files found" in str(error):
        return ParameterError(f"A query reads only what is given in files, each by its table's name. {known}")
    # Its own suggestions know only the columns that the query named.
    lines = [line for line in str(error).splitlines() if not line.startswith(("Candidate bindings", "Did you mean"))]
    message = re.sub(r"(?s)\n\s*Candidate functions:.*?(?=\nLINE|$)", "", "\n".join(filter(str.strip, lines)))
    message = message[:_LONGEST_MESSAGE]
    if re.search(r"Table with name .* does not exist", message):
        return ParameterError(f"{message}\n{known}")
    if "extension" in message.partition("\nLINE")[0] and not isinstance(error, duckdb.BinderException):
        return ParameterError(f"{message.splitlines()[0]}\nsql_query loads no extensions. Write the query without it.")
    if isinstance(error, duckdb.BinderException | duckdb.ConversionException):
        advice = [f"The columns of {_quoted(table)} are: {_listed(names)}." for table, names in columns.items()]
        if "[]" in message:
            advice.append("A column of a Scout table holds lists if a cell has several values; unnest() opens them.")
        elif "VARCHAR" in message or "convert string" in message:
            advice.append("A column is text if any of its values is; TRY_CAST(x AS DOUBLE) makes those values null.")
        message = "\n".join([message, *advice])
    return ParameterError(message)


def _listed(names: Sequence[str]) -> str:
    return name_some(map(_quoted, names), _MOST_COLUMNS)


def _quoted(name: str) -> str:
    """Return a name as a query must write it."""
    return name if re.fullmatch(r"[^\W\d]\w*", name) else '"' + name.replace('"', '""') + '"'
