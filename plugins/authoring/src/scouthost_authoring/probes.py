"""The kind `probe`: a snippet that is saved, parsed, and run in a fresh process with the project loaded."""

import ast
import codecs
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from scouthost import Context, Host, ParameterError, Resource, call_fresh
from scouthost_authoring.limits import GRACE_SECONDS, OUTPUT_BYTES, checked_timeout
from scouthost_authoring.static import Findings, check_plain_name


def validate(resource: Resource) -> dict[str, Any]:
    findings = Findings()
    check_plain_name(resource, findings)
    if tree := findings.parse(resource):
        if not tree.body:
            findings.reasons.append(f"{resource.shown} is empty. Start from the template in path_kinds.")
        elif not ast.get_docstring(tree) and resource.read_bytes().lstrip(codecs.BOM_UTF8 + b" \r\n")[:1] != b"#":
            findings.warnings.append(f"{resource.shown} does not say what it investigates. Start it with a comment.")
    return findings.verdict()


def run(resource: Resource, context: Context, source: str | None, timeout: int) -> dict[str, Any]:
    checked_timeout(timeout)
    check_plain_name(resource, findings := Findings())
    if findings.reasons:
        raise ParameterError(findings.reasons[0])
    if source is not None:
        with context.change(f"write {resource.shown}") as change:
            change.write(resource.file, source)
    resource.require()
    address = {"kind": "probe", "op": "run", "path": resource.name, "target": resource.shown}
    is_valid = findings.parse(resource) is not None
    outcomes = address | {"location": resource.location, "syntax_ok": is_valid, "executed": is_valid}
    if is_valid:
        execution = address | _execute(resource, context, timeout)
    else:
        execution = address | {"exit_class": "skipped_syntax_error"}
        outcomes["syntax_error"] = findings.reasons[0]
        context.mark_failed(findings.reasons[0])
    return outcomes | execution if source is None else outcomes | {"saved": True, "execution": execution}


def _execute(resource: Resource, context: Context, timeout: int) -> dict[str, Any]:
    fresh = call_fresh(
        context.host,
        f"{__name__}:run_in_this_process",
        {"file": resource.shown},
        timeout=timeout,
        grace=GRACE_SECONDS,
        output_limit=OUTPUT_BYTES,
    )
    told, finished = fresh.value or {}, fresh.finished
    status, exception = finished.exit_status or told.get("exit_status", 0), told.get("exception")
    for fault in told.get("faults", ()):
        context.warn(f"Not loaded: {fault}")
    exit_class = "completed"
    if finished.timed_out:
        exit_class = "timeout"
        context.mark_failed(f"The probe was stopped after {timeout} s. Make it faster, or raise timeout_seconds.")
    elif status:
        exit_class = "raised"
        raised = f"raised {exception['class']}: {exception['message']}" if exception else f"ended with status {status}"
        context.mark_failed(f"The probe {raised}")
    workflow = context.root / "workflow.py"
    return {
        "workflow_loaded": str(workflow) if told.get("has_workflow") else None,
        "timeout_seconds": timeout,
        "exit_class": exit_class,
        "exit_status": status,
        "exception": exception,
        "duration_seconds": round(finished.duration, 1),
        "runner": context.host.project.interpreter().program,
        "stdout": fresh.stdout,
        "stderr": fresh.stderr,
    }


def run_in_this_process(host: Host, file: str) -> dict[str, Any]:
    """Load the project, then run the probe as `__main__`, with the name `host` defined."""
    code, path = host.project.load(), str(host.root / file)
    told = {"faults": code.faults, "has_workflow": "workflow" in code.modules}
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__file__=path, host=host)
    sys.argv[:] = [path]
    try:
        exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(main))
    except BaseException as error:
        status = (error.code or 0) if isinstance(error, SystemExit) else 1
        if status != 0:
            below = error.__traceback__.tb_next if error.__traceback__ else None
            traceback.print_exception(type(error), error, below)
            line = next(
                (frame.lineno for frame in reversed(traceback.extract_tb(below)) if frame.filename == path), None
            )
            exception = {"class": type(error).__name__, "message": str(error)[:2000], "line": line}
            return told | {"exit_status": status if isinstance(status, int) else 1, "exception": exception}
    return told
