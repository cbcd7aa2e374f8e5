"""Where documentation comes from: the manual, checkouts, workflows and installed plugins."""

from importlib.util import find_spec
from pathlib import Path

from scouthost import Host, ParameterError, WorkflowInfo, suggest
from scouthost_docs.documents import README, Source, files_of, is_inside, read_text, walk

MANUAL = "scouthost"


def core_names() -> list[str]:
    """Return the manual, and those of Ruby Scout's repositories that are checked out."""
    return [MANUAL, *sorted(checkout.name for checkout in _checkouts().glob("scout-*") if checkout.is_dir())]


def repo_names(host: Host) -> list[str]:
    return list(dict.fromkeys([*core_names(), *_plugins(host)]))


def all_names(host: Host) -> list[str]:
    return list(dict.fromkeys([*repo_names(host), *host.workflows()]))


def find_source(host: Host, name: str) -> Source:
    """Return a source by name. No project's code is loaded for it."""
    if name == MANUAL:
        folder = Path(__file__).with_name("manual")
        return Source(name, {f"docs/{file.relative_to(folder)}": file for file in walk(folder)})
    for checkout in _checkouts().glob("*"):
        if checkout.name == name and checkout.is_dir():
            return Source(name, files_of(checkout))
    if installed := host.catalog.installed.get(name):
        return Source(name, {README: _reference(installed)})
    if plugin := _plugins(host).get(name):
        return Source(name, _files_of_plugin(host, plugin))
    return Source(name, files_of(_workflow_folder(host, name, "Unknown repo or workflow")))


def workflow_text(host: Host, name: str) -> str:
    if name not in host.catalog.installed:
        folder = _workflow_folder(host, name, "Unknown workflow")
        for file in (folder / "workflow.md", folder / README):
            if file.is_file() and is_inside(file, folder):
                return read_text(file, f"{file.name} of {name}")
    return _reference(host.workflow(name))


def _checkouts() -> Path:
    return Path.home() / "git"


def _workflow_folder(host: Host, name: str, complaint: str) -> Path:
    if "/" in name:
        host.access.check_read(name)
    try:
        return host.catalog.project_of(name).root
    except ParameterError:
        raise ParameterError(f"{complaint}: {name[:200]}. {suggest(name, all_names(host))}") from None


def _plugins(host: Host) -> dict[str, str]:
    """Return the loaded plugins, by the names of their distributions."""
    return {plugin.dist.name: name for name, plugin in host.plugins.installed.items() if name in host.plugins}


def _files_of_plugin(host: Host, name: str) -> dict[str, Path | str]:
    """Return the documentation inside its package, and the README that its distribution carries as a description."""
    plugin = host.plugins.installed[name]
    spec = find_spec(plugin.module.partition(".")[0])
    folders = (spec.submodule_search_locations if spec else None) or ()
    readme = plugin.dist.metadata.json.get("description")
    files: dict[str, Path | str] = {README: str(readme)} if readme else {}
    for folder in folders:
        files |= files_of(Path(folder))
    return files


def _reference(workflow: WorkflowInfo) -> str:
    """Return a page made from a workflow's declarations."""
    parts = [f"# {workflow.name}", workflow.description, *workflow.instructions.values(), "# Tasks"]
    for task in sorted(workflow.usable_tasks(), key=lambda task: task.name):
        inputs = []
        for task_input in task.describe_inputs():
            kind = task_input.type.label + (", required" if task_input.required else "")
            inputs.append(f"- `{task_input.name}` ({kind}) {task_input.description}".strip())
        parts += [f"## {task.name}", task.description, "\n".join(inputs)]
    return "\n\n".join(filter(None, parts)) + "\n"
