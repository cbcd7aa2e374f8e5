"""The task's declaration and settings. DuckDB loads only in the process that answers a query."""

from scouthost import Context, InputFile, Setting, Workflow, hookimpl, task
from scouthost_frames import FrameFile

_INSTRUCTIONS = (
    "To filter, join or summarize rows of CSV, TSV, xlsx, Parquet or JSON files, use sql_query rather than a script. "
    "`DESCRIBE name` lists a table's columns. Pass a result's path to the next query, and keep it with tsv_export."
)


@task
def sql_query(
    context: Context, query: str, files: list[InputFile] | None = None, names: list[str] | None = None
) -> FrameFile:
    """Answer a SQL query over data files and job results. It reads only the files given, and changes none.

    Args:
        query: One SELECT in DuckDB's dialect, or DESCRIBE, SUMMARIZE or PIVOT.
        files: CSV, TSV, xlsx, Parquet or JSON files, or job results. Each is a table named by its stem, so
            data/penguins.csv is penguins. A job's result is also named by its task.
        names: Other names for the tables, one for each file.
    """
    from scouthost_sql.running import run_query

    return run_query(context, query, files or [], names or [])


@hookimpl
def scouthost_tasks() -> list[Workflow]:
    return [Workflow("ComputerUse", [sql_query], instructions=_INSTRUCTIONS, gives_way=True)]


@hookimpl
def scouthost_settings() -> list[Setting]:
    return [
        Setting("timeout", float, 600, "Seconds that a query may take."),
        Setting("memory_megabytes", float, 4000, "The memory that a query may use."),
        Setting("disk_megabytes", float, 20_000, "The most that a query's answer and working files may take."),
    ]
