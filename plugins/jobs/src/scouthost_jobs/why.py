"""`scouthost job why`."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import click

from scouthost import Host, JobRecord
from scouthost.cli import complete_job, local_time, pass_host, print_json
from scouthost_jobs.text import one_line

_MOST_SHOWN = 30


@click.command()
@click.argument("job", shell_complete=complete_job)
@click.argument("other", required=False, shell_complete=complete_job)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every difference.")
@pass_host
def why(host: Host, job: str, other: str | None, as_json: bool) -> None:
    """Name the inputs, files, code and dependencies of JOB that differ from the nearest earlier job, or OTHER."""
    answer = explain(host, job, other)
    if as_json:
        print_json(answer)
        return
    record, causes = host.jobs.get(answer["job"]), answer["differences"]
    earlier = answer["compared_with"] and host.jobs.get(answer["compared_with"])
    click.echo(f"{record.id} ran at {local_time(record.details.start)}: {record.details.reason}.")
    if earlier is None:
        click.echo("There is no earlier job of its task to compare it with.")
        return
    click.echo(f"Compared with {earlier.id}, of {local_time(earlier.info['start'])}:")
    lines = list(dict.fromkeys(_line(cause, record) for cause in causes)) or ["its inputs are the same"]
    for line in lines[:_MOST_SHOWN]:
        click.echo(f"  {one_line(line, 400)}")
    if len(lines) > _MOST_SHOWN:
        click.echo(f"  and {len(lines) - _MOST_SHOWN} more; --json shows all")


def explain(host: Host, job: str, other: str | None = None) -> dict[str, Any]:
    """Return why a job ran, and how it differs from another: by default the nearest earlier one of its task."""
    record = host.jobs.get(job)
    earlier = host.jobs.get(other) if other else nearest_earlier(host, record)
    causes = list(_causes(host, earlier, record)) if earlier else []
    answer = {"job": record.id, "reason": record.details.reason, "compared_with": earlier and earlier.id}
    return answer | {"differences": causes}


def nearest_earlier(host: Host, record: JobRecord) -> JobRecord | None:
    """The latest one that was asked for with the same inputs; failing that, the one that differs least."""
    others = map(host.jobs.read, host.jobs.newest(record.details.workflow, record.details.task))
    nearest, fewest = None, None
    for each in others:
        if each and each.id != record.id and each.details.start <= record.details.start:
            if each.details.lineage == record.details.lineage:
                return each
            count = len(record.differences_from(each))
            if fewest is None or count < fewest:
                nearest, fewest = each, count
    return nearest


def _causes(host: Host, earlier: JobRecord, later: JobRecord) -> Iterator[dict[str, Any]]:
    """The differences, each changed dependency followed down to what changed in it, for as far as records remain."""
    pending, seen = deque([(earlier, later)]), set()
    while pending:
        old, new = pending.popleft()
        for difference in new.differences_from(old):
            if difference.kind == "dependency" and difference.before and difference.after:
                if (ids := (difference.before, difference.after)) in seen:
                    continue
                before, after = map(host.jobs.read, ids)
                if before and after and _same_task(before, after) and after.differences_from(before):
                    seen.add(ids)
                    pending.append((before, after))
                    continue
            yield {"job": new.id, **difference._asdict(), "text": str(difference)}


def _same_task(first: JobRecord, second: JobRecord) -> bool:
    return first.id.rpartition("/")[0] == second.id.rpartition("/")[0]


def _line(cause: dict[str, Any], record: JobRecord) -> str:
    """The jobs of one task that all changed in one way make one line."""
    if cause["job"] == record.id:
        return str(cause["text"])
    return f"in its dependency {cause['job'].split('/')[1]}: {cause['text']}"
