"""The part of a script's smoke check that runs in the fresh process."""

from pathlib import Path
from typing import Any

from scouthost import Host, ScouthostError
from scouthost_authoring.interpreter import project_python
from scouthost_authoring.python_tasks.folders import SMOKED
from scouthost_authoring.python_tasks.script import Script
from scouthost_authoring.smoke import construct, failure


def construct_tasks(host: Host, file: str) -> dict[str, Any]:
    SMOKED.set(path := host.root / file)
    host.project.run_here()
    code = host.project.load()
    own_faults = (fault for fault in code.faults if fault.startswith(f"{file}:"))
    if fault := next(own_faults, None) or code.fault_in(Path("workflow.py")):
        return failure("load", fault)
    try:
        missing = Script(host.root, path, path.read_bytes()).missing_imports()
    except ScouthostError as error:
        return failure("load", str(error))
    if missing:
        python = project_python(host.root)
        return failure("load", f"{file} imports {', '.join(missing)}, which {python} cannot find. Install it there.")
    if offered := [task for task in code.workflow.tasks.values() if task.source and task.source[0] == path]:
        return construct(host, offered)
    return failure("resolve", f"{file} offers no task. Call scout.task on a function whose name starts without _.")
