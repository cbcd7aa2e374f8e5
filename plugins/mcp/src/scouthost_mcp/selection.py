"""Which tasks are served, now: the installed ones are fixed, while a project's come and go as its files change."""

from collections.abc import Sequence

from scouthost import Grant, Host, ParameterError, Tool, ToolSpec, suggest

_DEFAULT_WORKFLOWS = ("ComputerUse", "Cortex", "Results")


class UnknownTool(ParameterError):
    """A call named no tool that is served."""


class Selection:
    """The tools that a server offers.

    Attributes:
        grant: What its callers, and the agents that they start, may run.
        fixed: The tools that plugins give, by name.
        is_live: Whether it also serves workflows of project code.
    """

    def __init__(self, host: Host, everything: bool, plugins: Sequence[str], specs: Sequence[str]) -> None:
        if everything and (plugins or specs):
            raise ParameterError(
                "--all serves every tool, so --plugin and --tool cannot narrow it. Use one or the other."
            )
        self._host = host
        self._everything = everything
        self._reported: set[str] = set()
        installed = host.catalog.installed
        wanted = [*(spec for plugin in plugins for spec in _specs_of(host, plugin)), *map(ToolSpec.parse, specs)]
        if not (plugins or specs):
            wanted = [ToolSpec(name) for name in installed if everything or name in _DEFAULT_WORKFLOWS]
        if not wanted and not everything:
            raise ParameterError("No plugin gives tools to serve. Install some, or serve the project's with --all.")
        self._live_specs = [spec for spec in wanted if spec.workflow not in installed]
        # This refuses a mistyped name now, and runs no code.
        named = [host.catalog.project_of(spec.workflow).root for spec in self._live_specs]
        host.access = host.access.with_code_only_from(None if everything else named)
        self.is_live = everything or bool(self._live_specs)
        self.fixed = {tool.name: tool for tool in host.tools(spec for spec in wanted if spec.workflow in installed)}
        # A whole workflow is granted as such, unless a spec narrows one of its tasks.
        narrowed = {spec.workflow for spec in wanted if spec.task}
        by_task = (tool.spec for tool in self.fixed.values() if tool.task.workflow in narrowed)
        whole = (spec for spec in wanted if spec.workflow not in narrowed)
        self.grant = Grant(None if everything else (*whole, *by_task, *self._live_specs))

    def tools(self) -> dict[str, Tool]:
        """Return every tool as of now. This loads the project's code if it is served and has changed."""
        tools = dict(self.fixed)
        for spec in sorted(self._specs_now(), key=lambda spec: spec.task is not None):
            try:
                found = self._host.tools([spec])
            except ParameterError as error:
                self._report(str(error))
                continue
            for tool in found:
                first = tools.get(tool.name, tool).task
                if first.workflow == tool.task.workflow or first.gives_way:
                    tools[tool.name] = tool
                else:
                    self._report(f"{tool.task} is not served, since {first} has that name. Rename it.")
        return tools

    def find(self, name: str) -> Tool:
        tools = self.fixed if name in self.fixed and not self.fixed[name].task.gives_way else self.tools()
        if name in tools:
            return tools[name]
        faults = "".join(f"\nNot loaded: {fault}" for fault in self.faults())
        raise UnknownTool(f"There is no tool {name[:200]}. {self._wiring(name) or suggest(name, tools)}{faults}")

    def faults(self) -> list[str]:
        workflows = (self._host.workflow(name) for name in {spec.workflow for spec in self._specs_now()})
        return [fault for workflow in workflows for fault in (*workflow.faults, *workflow.task_faults())]

    def _wiring(self, name: str) -> str | None:
        """Return the host's cure for a task that is not wired in.

        Asking loads code, so only served workflows are asked.
        """
        for spec in self._specs_now():
            if spec.covers(spec.workflow, name):
                try:
                    self._host.task(spec.workflow, name)
                except ParameterError as error:
                    hint = str(error).partition("\n")[0].partition(f"{name}. ")[2]
                    if "workflow.py" in hint:  # any other only suggests names, from among fewer than are served
                        return hint
        return None

    def _specs_now(self) -> list[ToolSpec]:
        if not self._everything:
            return self._live_specs
        names = [self._host.project.name, *self._host.workflows()]
        return [ToolSpec(name) for name in dict.fromkeys(names) if name not in self._host.catalog.installed]

    def _report(self, message: str) -> None:
        if message not in self._reported:
            self._reported.add(message)
            self._host.caller.observer.warning(message)


def _specs_of(host: Host, plugin: str) -> list[ToolSpec]:
    if plugin not in host.plugins:
        loaded = [name for name in host.plugins.installed if name in host.plugins]
        raise ParameterError(f"No plugin {plugin} is loaded. {suggest(plugin, loaded)}")
    # A plugin's kinds are of no use without the operations on them.
    has_kinds = any(owner == plugin for owner, _ in host.plugins.contributions("scouthost_path_kinds"))
    tasks = (task for workflow in host.catalog.installed.values() for task in workflow.usable_tasks())
    chosen = (task for task in tasks if task.plugin == plugin or (has_kinds and task.name.startswith("path_")))
    return [ToolSpec(task.workflow, task.name) for task in chosen]
