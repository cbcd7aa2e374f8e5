"""Running test files, each in a fresh process."""

import json
import os
import tempfile
from typing import Any

from scouthost import Capture, Context, Process, Resource
from scouthost_authoring.interpreter import STANDALONE, environment_with_scout, project_python
from scouthost_authoring.limits import GRACE_SECONDS, OUTPUT_BYTES, checked_timeout
from scouthost_authoring.python_tasks.folders import DRAFTS, IMPORT_PATH
from scouthost_authoring.test_files.discovery import select
from scouthost_authoring.test_files.verdict import Run

_RUN_FILE = "import runpy; del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"


def run_tests(target: Resource, context: Context, scope: str, timeout: int | None) -> dict[str, Any]:
    scope = "suite" if scope == "file" and not target.name else scope
    timeout = checked_timeout((300 if scope == "suite" else 120) if timeout is None else timeout)
    tests, results = select(target, scope, context), []
    for done, test in enumerate(tests):
        context.progress(done, len(tests), test.name)
        results.append(_run_file(test, context, timeout))
    passed, ran = (sum(result[key] for result in results) for key in ("passed", "ran"))
    if bad := [f"{result['path']} ({result['exit_class']})" for result in results if not result["passed"]]:
        context.mark_failed(f"{len(bad)} of {len(results)} test files did not pass: {', '.join(bad[:10])}")
    return {
        "scope": scope,
        "target": target.name or ".",
        "ok": not bad,
        "count": len(results),
        "passed": passed,
        "failed": ran - passed,
        "not_run": len(results) - ran,
        "timeout_seconds": timeout,
        "results": results,
    }


def _run_file(test: Resource, context: Context, timeout: int) -> dict[str, Any]:
    root = context.root
    context.host.access.check_code(root)
    if test.location == "python":
        python, environment = [project_python(root), "-u"], environment_with_scout()
        import_path = [str(root / folder) for folder in (DRAFTS, *IMPORT_PATH)]
    else:
        python, environment = context.host.project.interpreter().command(_RUN_FILE), dict(os.environ)
        import_path = []
    with tempfile.TemporaryFile() as report:
        half = OUTPUT_BYTES // 2
        process = Process(
            [*python, STANDALONE / "scout_test.py", str(report.fileno()), test.file, *import_path],
            cwd=root,
            env=environment,
            stdout=Capture(half, half),
            stderr=Capture(half, half),
            pass_fds=[report.fileno()],
        )
        finished = process.wait(timeout, cancel=context.cancel, grace=GRACE_SECONDS)
        report.seek(0)
        events = [json.loads(line) for line in report if line.endswith(b"\n")]
    run = Run(events, finished.exit_status, timeout if finished.timed_out else None)
    for warning in run.warnings(test.name):
        context.warn(warning)
    loaded = None
    if test.location == "python":
        loaded = str(root)
    elif run.loaded_workflow:
        loaded = str(root / "workflow.py")
    return {
        "path": test.name,
        "location": test.location,
        "file": test.shown,
        "workflow_loaded": loaded,
        **run.verdict(),
        "duration_seconds": round(finished.duration, 1),
        "stdout": process.stdout.text(),
        "stderr": process.stderr.text(),
    }
