"""The `scouthost` command: finding a subcommand, and turning errors into exit statuses."""

from __future__ import annotations

import gc
import pkgutil
import signal
import sys
from typing import NoReturn

import click

from scouthost.base.errors import Cancelled, ParameterError, ScouthostError, TaskError, explain_storage_fault
from scouthost.base.wording import suggest
from scouthost.cli.session import Session, host_options, session_option
from scouthost.processes.termination import cancel_on_term
from scouthost_hookspecs import Command, CommandGroup

_OWN_COMMANDS = (
    Command("workflow list", "scouthost.cli.workflows:list_workflows", "List workflows, or the tasks of one."),
    Command("workflow task", "scouthost.cli.workflows:run_task", "Run a task."),
    Command("plugins list", "scouthost.cli.plugins:list_plugins", "List plugins and what each contributes."),
    Command("undo", "scouthost.cli.undo:undo", "Take back a change that a tool or a command made."),
    Command("redo", "scouthost.cli.undo:redo", "Make again what the last undo took back."),
    Command("trust", "scouthost.cli.trust:trust", "Let this project's settings widen what tools may do."),
    Command("doctor", "scouthost.cli.doctor:doctor", "Check the installation and the project."),
)
_GROUP_HELP = {
    "workflow": "List and run tasks.",
    "job": "Inspect and manage recorded jobs.",
    "plugins": "Work with plugins.",
}


class LazyGroup(click.Group):
    """The commands below some words: the host's own, then those of plugins. Each is imported only when it is run."""

    def __init__(self, words: tuple[str, ...], help: str, params: list[click.Parameter]) -> None:
        super().__init__(words[-1] if words else "scouthost", help=help, params=params)
        self._words = words

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._below(ctx))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        declared = self._below(None).get(cmd_name) or self._below(ctx).get(cmd_name)
        if declared is None:
            if ctx.resilient_parsing:
                return None
            raise ParameterError(f"There is no command {cmd_name}. {suggest(cmd_name, self._below(ctx))}")
        if len(declared.name.split()) > len(self._words) + 1:
            return LazyGroup((*self._words, cmd_name), _GROUP_HELP.get(cmd_name, ""), [])
        if isinstance(declared, CommandGroup):
            from scouthost.cli.workflows import WorkflowGroup

            return WorkflowGroup(cmd_name, declared.workflow, prefix=f"{cmd_name}_")
        command: click.Command = pkgutil.resolve_name(declared.target)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        def help_of(word: str, declared: Command | CommandGroup) -> str:
            if len(declared.name.split()) == len(self._words) + 1:
                return declared.help
            below = LazyGroup((*self._words, word), "", []).list_commands(ctx)
            return _GROUP_HELP.get(word) or f"Has the commands {', '.join(below)}."

        with formatter.section("Commands"):
            formatter.write_dl([(word, help_of(word, command)) for word, command in sorted(self._below(ctx).items())])

    def _below(self, context: click.Context | None) -> dict[str, Command | CommandGroup]:
        """Return a command for each word that can come next. Without a context, plugins are not asked."""
        declared: list[Command | CommandGroup] = list(_OWN_COMMANDS)
        if context:
            plugins = Session.of(context).host().plugins
            for name, (plugin, command) in plugins.by_name("scouthost_commands", "command").items():
                if any(f"{own.name} ".startswith(f"{name} ") for own in _OWN_COMMANDS):
                    plugins.clash(f"The command {name}", "scouthost", plugin)
                declared.append(command)

        found: dict[str, Command | CommandGroup] = {}
        depth = len(self._words)
        for command in declared:
            words = tuple(command.name.split())
            if len(words) > depth and words[:depth] == self._words:
                found.setdefault(words[depth], command)
        return found


def root_command() -> click.Command:
    directory = session_option(
        "-C", "directory", type=click.Path(file_okay=False), metavar="DIR", help="The project's folder."
    )
    about = "A workbench in a project folder: typed tasks with cached, traceable results, and safe tools for files."
    group = LazyGroup((), about, [directory, *host_options()])
    return click.version_option(package_name="scouthost", message="scouthost %(version)s")(group)


def main() -> NoReturn:
    gc.freeze()  # modules are never garbage, so collections need not visit them
    session = Session()
    cancel_on_term()
    try:
        status = root_command().main(
            prog_name="scouthost", obj=session, standalone_mode=False, help_option_names=["--help"]
        )
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except (click.Abort, Cancelled) as interruption:
        if session.options.get("debug"):
            _print_traceback(interruption)
        print("Interrupted.", file=sys.stderr)
        status = 128 + (signal.SIGTERM if isinstance(interruption, Cancelled) else signal.SIGINT)
    except Exception as error:
        session.terminal.close()
        status = _report(explain_storage_fault(error), debug=session.options.get("debug", False))
    finally:
        session.terminal.close()
    gc.freeze()  # collecting what is about to go anyway takes a tenth of a short command
    sys.exit(status if isinstance(status, int) else 0)


def _report(error: BaseException, *, debug: bool) -> int:
    if debug:
        _print_traceback(error)
    elif isinstance(error, TaskError):
        # A project's task comes with the frames of its own code, which its message can only sum up.
        for note in getattr(error, "__notes__", ()):
            print(note.partition("\n")[2], end="", file=sys.stderr)
    if isinstance(error, ScouthostError | OSError):
        print(f"Error: {error}", file=sys.stderr)
    else:
        print(f"Error: {type(error).__name__}: {error}. --debug shows where.", file=sys.stderr)
    return 2 if isinstance(error, ParameterError) else 1


def _print_traceback(error: BaseException) -> None:
    import traceback

    traceback.print_exception(error)
