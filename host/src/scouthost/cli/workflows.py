"""`scouthost workflow`: workflows as command groups, with their tasks as commands."""

from __future__ import annotations

from collections.abc import Iterable

import click

from scouthost.base.errors import ParameterError
from scouthost.cli.completion import complete_workflow
from scouthost.cli.output import print_json, print_table, prints_diverted
from scouthost.cli.session import Session, pass_host
from scouthost.cli.task_command import TaskCommand, run_options
from scouthost.host import Host
from scouthost.tasks.info import WorkflowInfo


def _load(host: Host, name: str) -> WorkflowInfo:
    with prints_diverted():
        return host.workflow(name)


def _warn_of_faults(host: Host, faults: Iterable[str]) -> None:
    for fault in faults:
        host.caller.observer.warning(f"not loaded: {fault}")


class WorkflowGroup(click.Group):
    """The tasks of one workflow; with a prefix, only those that have it, and named without it."""

    def __init__(self, name: str, workflow: str, prefix: str = "") -> None:
        super().__init__(name, params=run_options(), subcommand_metavar="TASK [INPUTS]...")
        self._workflow = workflow
        self._prefix = prefix

    def list_commands(self, ctx: click.Context) -> list[str]:
        tasks = _load(Session.of(ctx).host(), self._workflow).usable_tasks()
        return sorted(task.name.removeprefix(self._prefix) for task in tasks if task.name.startswith(self._prefix))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if self._prefix and cmd_name == "task":  # `scouthost cortex task continue`, as in Ruby Scout
            return WorkflowGroup(cmd_name, self._workflow)
        host = Session.of(ctx).host()
        try:
            workflow = _load(host, self._workflow)
            name = self._prefix + cmd_name
            with prints_diverted():
                task = host.task(self._workflow, name if name in workflow.tasks else name.replace("-", "_"))
                command = TaskCommand(cmd_name, self._workflow, task)
        except ParameterError:
            if ctx.resilient_parsing:
                return None
            raise
        if not ctx.resilient_parsing:  # the shell is only completing a word
            _warn_of_faults(host, workflow.faults)
        return command

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        host = Session.of(ctx).host()
        workflow = _load(host, self._workflow)
        _warn_of_faults(host, [*workflow.faults, *workflow.task_faults()])
        self.help = "" if self._prefix else workflow.description
        super().format_help(ctx, formatter)


class _Workflows(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return Session.of(ctx).host().workflows()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        return WorkflowGroup(cmd_name, cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Workflows"):
            formatter.write_dl(list(_summaries(Session.of(ctx).host()).items()))


run_task = _Workflows(
    "task",
    help="Run a task. `scouthost workflow task WORKFLOW [TASK] --help` describes a workflow or a task.",
    params=run_options(),
    subcommand_metavar="WORKFLOW TASK [INPUTS]...",
)


@click.command("list")
@click.argument("workflow", required=False, shell_complete=complete_workflow)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, of names and summaries.")
@pass_host
def list_workflows(host: Host, workflow: str | None, as_json: bool) -> None:
    """List the workflows, which runs no project code; or the tasks of WORKFLOW."""
    if workflow:
        loaded = _load(host, workflow)
        _warn_of_faults(host, [*loaded.faults, *loaded.task_faults()])
        summaries = dict(sorted((task.name, task.summary) for task in loaded.usable_tasks()))
    else:
        summaries = _summaries(host)
    if as_json:
        print_json(summaries)
    else:
        print_table(summaries.items())


def _summaries(host: Host) -> dict[str, str]:
    """Say what each workflow is, without loading any."""
    summaries = {}
    for name in host.workflows():
        if name in host.catalog.installed:
            summaries[name] = host.catalog.installed[name].description
        elif name == host.project.name:
            summaries[name] = "This project's tasks."
        else:
            summaries[name] = f"In {host.catalog.project_of(name).root}."
    return summaries
