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
    declared = [each for each in vars(module).values() if isinstance(each, Task) and _is_own(code, each, file)]
    if offered := [each for each in code.workflow.tasks.values() if each.declaration in declared]:
        return construct(host, offered)
    if all(each.name.startswith("_") for each in declared):
        return failure("resolve", f"{file} offers no task. Mark a function with @task, and start its name without _.")
    if rivalry := next((each for each in code.faults if f" {file}:" in each), None):
        return failure("resolve", rivalry)  # a task's name that two drafts claim is the fault of the later one
    return failure("resolve", f"{file} is not wired in. Add `{wiring}` to workflow.py.")


def _is_own(code: ProjectCode, task: Task[..., Any], file: str) -> bool:
    """Whether a task is defined in the file, rather than imported into it. Its module is the first to load with it."""
    holder = next(each for each in code.modules.values() if any(value is task for value in vars(each).values()))
    return holder.__file__ == str(code.root / file)
