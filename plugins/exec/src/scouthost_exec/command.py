"""`scouthost run`."""

import click

from scouthost import Host
from scouthost.cli import pass_host


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@click.option("--no-observe", is_flag=True, help="Run it untraced, as gdb and strace need. It cannot then be undone.")
@pass_host
def run(host: Host, command: tuple[str, ...], no_observe: bool) -> None:
    """Run COMMAND in the sandbox, recorded as an agent's commands are, and exit with its status.

    A redirection is your shell's own doing, so put it inside: scouthost run -- sh -c 'python sum.py > total.txt'
    """
    result = host.unlisted_job("ComputerUse", "_run", words=list(command), observe=not no_observe).run()
    if warning := result.get("warning"):
        host.caller.observer.warning(warning)
    click.get_current_context().exit(result["exit_status"])
