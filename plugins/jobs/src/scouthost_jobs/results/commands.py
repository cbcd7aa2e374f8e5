"""`scouthost status`, `refresh`, `reproduce` and `export`. Each calls its task, and prints the result for a person."""

import json
from collections.abc import Mapping
from typing import Any

import click

from scouthost import Host, Job, TaskError
from scouthost.cli import pass_host, print_json, print_table, print_text
from scouthost_jobs.text import one_line

_AS_JSON = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command()
@click.argument("target", required=False)
@click.option("--check", is_flag=True, help="Exit with 1 if anything is stale.")
@_AS_JSON
@pass_host
def status(host: Host, target: str | None, check: bool, as_json: bool) -> None:
    """Say which claims and derived files still hold, and why the others do not. It runs no project code."""
    result = _job(host, "status", target=target, limit=0).run()
    if as_json:
        print_json(result)
    elif rows := [*result["claims"], *result["files"]]:
        print_table((row["state"], one_line(row["name"]), one_line("; ".join(row["causes"]), 400)) for row in rows)
    else:
        click.echo("There are no claims, and no files that a job or a command made from others.", err=True)
    click.get_current_context().exit(int(check and result["counts"]["stale"] > 0))


@click.command()
@click.argument("target", required=False)
@click.option("--dry-run", "--dry_run", is_flag=True, help="Only show what would run, and why.")
@_AS_JSON
@pass_host
def refresh(host: Host, target: str | None, dry_run: bool, as_json: bool) -> None:
    """Run again what is stale, in order: everything, or what TARGET rests on. `scouthost undo` takes it back."""
    job = _job(host, "refresh", target=target, dry_run=dry_run)
    result = job.run()
    if as_json:
        print_json(result)
    else:
        for step in result["steps"]:
            print_text(f"{step['outcome']}: {one_line(step['step'])}  ({one_line(step['reason'], 400)})")
            for output in step["outputs"]:
                print_text(f"  {_compared(output)}")
        for claim in result["claims"]:
            print_text(f"{claim['state']}: {one_line(claim['name'])}")
            for line in [_compared(item) for item in claim["evidence"] if not item["same"]] or claim["causes"]:
                print_text(f"  {one_line(line, 600)}")
            for item in claim["evidence"]:
                if "job" in item and not item["same"]:
                    print_text(f"  The new result is the job {one_line(item['job'])}.")
        if not result["steps"] and not result["claims"]:
            print_text("Nothing needs to run.")
    _raise_failure(job)


@click.command()
@click.argument("target")
@_AS_JSON
@pass_host
def reproduce(host: Host, target: str, as_json: bool) -> None:
    """Make TARGET again from its sources, in a scratch copy with no cache. It exits with 1 if the result differs.

    TARGET is a claim (cortex:artifacts/NAME), a file or a job.
    """
    job = _job(host, "reproduce", target=target)
    result = job.run()
    if as_json:
        print_json(result)
    else:
        for item in result["results"]:
            if item["same"] and not item["steps"]:
                print_text(f"{one_line(item['name'])}: a source")
            elif item["same"] or item["new"] is not None:
                print_text(_compared(item))
            else:
                print_text(f"{one_line(item['name'])}: not reproduced")
        print_text(f"Not pinned: {one_line('; '.join(result['unpinned']), 2000)}.")
        if result["same"]:
            print_text(f"Reproduced {one_line(result['target'])}.")
    _raise_failure(job)


@click.command()
@click.argument("target")
@click.option("--to", required=True, metavar="FILE", help="The zip file to write.")
@click.option("--license", "licence", metavar="URL", help="The licence under which you share it.")
@click.option("--overwrite", is_flag=True, help="Replace an existing file.")
@pass_host
def export(host: Host, target: str, to: str, licence: str | None, overwrite: bool) -> None:
    """Write TARGET with its data, code, commands and versions as an RO-Crate."""
    # Where a person keeps an archive is up to them.
    host.access = host.access.widened(allow_write=[to] if not host.access.may_read(to) else [])
    result = _job(host, "export", target=target, to=to, license=licence, overwrite=overwrite).run()
    print_text(f"Wrote {one_line(result['path'])}, with {result['count']} files.")


def _job(host: Host, task: str, /, **inputs: Any) -> Job:
    found = host.catalog.installed_task(task)
    assert found
    return host.job(found.workflow, task, **inputs)


def _compared(item: Mapping[str, Any]) -> str:
    name = one_line(item["name"])
    if item["same"]:
        return f"{name}: the same"
    old, new = (
        None if value is None else json.dumps(value, ensure_ascii=False) for value in (item["old"], item["new"])
    )
    return f"{name}: {old} -> {new}" if old and new else f"{name}: changed{f' to {new}' if new else ''}"


def _raise_failure(job: Job) -> None:
    if job.failure:
        raise TaskError(job.failure)
