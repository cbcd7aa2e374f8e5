"""The part of a task file's smoke check that runs in the fresh process."""

from pathlib import Path
from typing import Any

from scouthost import Host, ProjectCode, Task
from scouthost_authoring.smoke import construct, failure


def construct_tasks(host: Host, file: str, wiring: str) -> dict[str, Any]:
    host.project.run_here()
    code = host.project.load()
    if fault := code.fault_in(Path(file)) or code.fault_in(Path("workflow.py")):
        return failure("load", fault)
    try:
        module = code.import_file(Path(file))
    except (Exception, SystemExit) as error:
        return failure("load", code.describe(error))
    if module.__file__ != str(host.root / file):
        draft = host.access.relative(module.__file__ or "")
        return failure("resolve", f"The draft {draft} stands in for {file}. Promote, rename or delete the draft.")
    declared = [value for value in vars(module).values() if isinstance(value, Task) and _is_own(code, value, file)]
    if offered := [task for task in code.workflow.tasks.values() if task.declaration in declared]:
        return construct(host, offered)
    if all(task.name.startswith("_") for task in declared):
        return failure("resolve", f"{file} offers no task. Mark a function with @task, and start its name without _.")
    if rivalry := next((fault for fault in code.faults if f" {file}:" in fault), None):
        return failure("resolve", rivalry)  # a task's name that two drafts claim is the fault of the later one
    return failure("resolve", f"{file} is not wired in. Add `{wiring}` to workflow.py.")


def _is_own(code: ProjectCode, task: Task[..., Any], file: str) -> bool:
    """Return whether a task is defined in the file, rather than imported into it.

    Its module is the first to load with it.
    """
    holder = next(module for module in code.modules.values() if any(value is task for value in vars(module).values()))
    return holder.__file__ == str(code.root / file)
