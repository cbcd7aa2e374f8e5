"""The tasks of the workflow `Results`. Their implementations load on first use."""

from typing import Any, Literal

from scouthost import Context, OutputFile, task


@task(effect="read")
def status(context: Context, target: str | None = None, limit: int = 50) -> dict[str, Any]:
    """Say which claims and derived files are current, stale, uncheckable or without evidence, with the root causes.

    Args:
        target: Only this claim (cortex:artifacts/NAME), file or job.
        limit: The most claims and files to list, the stale first; 0 for all.
    """
    from scouthost_jobs.results.status import status

    return status(context.host, target, max(limit, 0))


@task(effect="write")
def refresh(context: Context, target: str | None = None, dry_run: bool = False) -> dict[str, Any]:
    """Rerun what is stale, and give old values beside new. A claim whose evidence changed stays stale until corrected.

    Args:
        target: Only what this claim (cortex:artifacts/NAME), file or job rests on.
        dry_run: Only say what would run.
    """
    from scouthost_jobs.results.refreshing import refresh

    return refresh(context, target or None, dry_run)


@task(effect="write")
def reproduce(context: Context, target: str) -> dict[str, Any]:
    """Make a result again from its sources in a scratch copy, and say whether it is the same, or which step differs.

    Args:
        target: A claim (cortex:artifacts/NAME), a file or a job.
    """
    from scouthost_jobs.results.reproducing import reproduce

    return reproduce(context, target)


@task(effect="write")
def export(
    context: Context, target: str, to: OutputFile, license: str | None = None, overwrite: bool = False
) -> dict[str, Any]:
    """Write a result with its data, code, commands and versions as an RO-Crate zip.

    Args:
        target: A claim (cortex:artifacts/NAME), a file or a job.
        to: The zip file.
        license: The licence under which it is shared, as a URL.
        overwrite: Replace an existing file.
    """
    from scouthost_jobs.results.exporting import export

    return export(context, target, to, license, overwrite)


@task(effect="read")
def job_list(
    context: Context,
    workflow: str | None = None,
    task: str | None = None,
    state: Literal["running", "done", "error", "aborted", "missing"] | None = None,
    limit: int = 20,
) -> dict[str, Any]:
    """List recorded jobs, newest first.

    Args:
        workflow: Only this workflow's.
        task: Only this task's.
        state: Only those in this state.
        limit: The most to list.
    """
    from scouthost_jobs.listing import describe_job, find_jobs

    records, has_more = find_jobs(context.host, workflow, task, state, min(max(limit, 1), 1000))
    return {"jobs": [describe_job(record) for record in records], "truncated": has_more}


@task(effect="read")
def job_why(context: Context, job: str, other: str | None = None) -> dict[str, Any]:
    """Say why a job ran: the inputs, files and code that differ from the nearest earlier job of its task.

    Args:
        job: Its id or path.
        other: A job to compare it with instead.
    """
    from scouthost_jobs.why import explain
    from scouthost_secrets import Secrets

    answer = explain(context.host, job, other)
    return dict(Secrets(context.host).redact_data(answer | {"differences": answer["differences"][:50]}))


@task(effect="read")
def job_prov(context: Context, target: str, limit: int = 100) -> str:
    """Draw, as a tree, the jobs, commands, code and data that something was made from.

    Args:
        target: A file, a job, or a claim (cortex:artifacts/NAME).
        limit: The most items to draw.
    """
    from scouthost_jobs.prov.graph import trace, without_secrets
    from scouthost_jobs.prov.plain import as_tree
    from scouthost_secrets import Secrets

    return "\n".join(as_tree(without_secrets(trace(context.host, target, max(limit, 1)), Secrets(context.host))))


TASKS = (status, refresh, reproduce, export, job_list, job_why, job_prov)
