"""`scouthost job list`, `info` and `clean`."""

from __future__ import annotations

import json
from typing import Any

import click

from scouthost import Host, JobRecord
from scouthost.cli import complete_job, complete_workflow, local_time, pass_host, print_json, print_table, print_text
from scouthost_jobs.listing import describe_job, find_jobs

_STATES = ("running", "done", "error", "aborted", "missing")
_AS_JSON = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command("list")
@click.argument("workflow", required=False, shell_complete=complete_workflow)
@click.argument("task", required=False)
@click.option("--status", type=click.Choice(_STATES), help="Only jobs in this state.")
@click.option("--limit", type=click.IntRange(min=0), default=50, show_default=True, help="0 lists all.")
@_AS_JSON
@pass_host
def list_jobs(
    host: Host, workflow: str | None, task: str | None, status: str | None, limit: int, as_json: bool
) -> None:
    """List recorded jobs, newest first: all, or those of a WORKFLOW or of one TASK."""
    shown, has_more = find_jobs(host, workflow, task, status, limit or None)
    if as_json:
        print_json([describe_job(record) for record in shown])
    else:
        print_table((each.id, each.status, local_time(each.details.start), _duration(each)) for each in shown)
    if not shown or has_more:
        click.echo("There are more; --limit 0 lists all." if shown else "There are no such jobs.", err=True)


@click.command()
@click.argument("job", shell_complete=complete_job)
@_AS_JSON
@pass_host
def info(host: Host, job: str, as_json: bool) -> None:
    """Show the record of JOB: its id, the start of its id, or its path."""
    record = host.jobs.get(job)
    details = record.details
    if as_json:
        print_json(record.info | {"status": record.status, "path": str(record.path)})
        return
    rows = [
        ("job", record.id),
        ("status", record.status),
        ("path", str(record.path)),
        ("started", local_time(details.start)),
        ("took", _duration(record)),
        *(("input", f"{name} = {_brief(value)}") for name, value in details.inputs.items()),
        *(("uses", id) for id in record.links),
        *(("output", str(record.files / name)) for name in details.outputs),
        *(("warning", warning) for warning in details.warnings),
        *(("log", message) for message in details.messages),
    ]
    print_table(row for row in rows if row[1])
    if error := details.error:
        print_text(f"\n{error.message}")


@click.command()
@click.argument("jobs", nargs=-1, required=True, shell_complete=complete_job)
@click.option("--force", is_flag=True, help="Delete them even if a claim or another record cites them.")
@pass_host
def clean(host: Host, jobs: tuple[str, ...], force: bool) -> None:
    """Delete the results and records of JOBS, each given by its id or its path."""
    records = [host.jobs.get(job) for job in jobs]
    if not force:
        host.check_not_cited([record.id for record in records])
    for job, record in zip(jobs, records, strict=True):
        host.jobs.remove(record.id)
        # The path that a detached run printed is only a link to its result, with that run's log beside it.
        if (named := host.jobs.id_meant_by(job)) and host.jobs.launch(named).job == record.id:
            host.jobs.remove(named)
        print_text(f"Cleaned {record.id}")


def _duration(record: JobRecord) -> str:
    details = record.details
    return "" if details.end is None else f"{details.end - details.start:.2f} s"


def _brief(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 200 else f"{text[:200]}... (--json shows it whole)"
