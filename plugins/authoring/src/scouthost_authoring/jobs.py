"""Running another task's job, and reporting on one."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from scouthost import Context, Job, JobRecord, ScouthostError
from scouthost_authoring.inspection import check_address

_OUTPUT_CHARACTERS = 100_000


def find_job(context: Context, workflow: str, task: str, inputs: Mapping[str, Any] | None) -> Job:
    """Return the job, if the caller's grant covers it."""
    check_address(context, workflow)
    return context.host.job(workflow, task, **(inputs or {}))


def run_job(context: Context, job: Job, clean: bool) -> dict[str, Any]:
    output, error = None, None
    try:
        job.execute(clean=clean)
    except ScouthostError as raised:
        error = str(raised)
    else:
        output, error = _output(job), job.failure
    if error is not None:
        context.mark_failed(error)
    return {
        "status": "done" if error is None else "error",
        "output": output,
        "job_path": str(job.path),
        "short_path": job.id,
        "replayed": job.replayed,
        "error": error,
        "warnings": job.warnings,
    }


def describe_status(job: Job) -> dict[str, Any]:
    return _status(job.id, job.record)


def describe_job(id: str, path: Path, record: JobRecord | None) -> dict[str, Any]:
    return _status(id, record) | {
        "job_path": str(path),
        "info_file": f"{path}.info" if record else None,
        "inputs": record.details.inputs if record else None,
        "dependencies": record.links if record else [],
        "messages": record.details.messages if record else [],
        "warnings": record.details.warnings if record else [],
    }


def _status(id: str, record: JobRecord | None) -> dict[str, Any]:
    status, details = (record.status, record.details) if record else ("waiting", None)
    error = details and details.error
    return {
        "short_path": id,
        "status": status,
        "running": status == "running",
        "timestamps": {name: _moment(getattr(details, name, None)) for name in ("issued", "start", "end")},
        "exception": {"class": error.type, "message": error.message} if error else None,
    }


def _moment(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def _output(job: Job) -> Any:
    """Return the result as JSON; None if it is not text."""
    if (text := job.text(_OUTPUT_CHARACTERS + 1)) is None:
        return None
    if len(text) > _OUTPUT_CHARACTERS:
        return f"{text[:_OUTPUT_CHARACTERS]}\n[cut at {_OUTPUT_CHARACTERS} characters; read job_path for the rest]"
    if job.result_type == "lines":
        return text.split("\n")[:-1]
    return json.loads(text) if job.result_type == "json" else text
