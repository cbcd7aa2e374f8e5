"""What passes, as JSON, between the job and the process that answers its query."""

from typing import TypedDict

ANSWER = "answer.parquet"
REPORT = "report.json"


class Table(TypedDict):
    """A file, and the names that a query may call it by. The first is the one to show."""

    path: str
    names: list[str]


class Request(TypedDict):
    """A query. `scratch` is an empty folder for DuckDB's working files, the answer and the report."""

    query: str
    tables: list[Table]
    scratch: str
    memory_bytes: int
    seconds: float


class Report(TypedDict):
    """How it went. With no refusal, the answer has been written."""

    warnings: list[str]
    refusal: str | None
