"""`scouthost run` and `scouthost port`."""

import os
import socket
import sys
from contextlib import suppress

import click

from scouthost import Host, ParameterError, Process, TaskError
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


@click.command()
@click.argument("inner", metavar="PORT", type=click.IntRange(1, 65535))
@click.option("--as", "outer", type=click.IntRange(0, 65535), help="The machine's port, if another; 0 for any.")
@pass_host
def port(host: Host, inner: int, outer: int | None) -> None:
    """Open PORT of the commands' localhost to your own browser, until you press Ctrl-C.

    It opens only on 127.0.0.1, and gives the commands no way out. The server may start later.
    """
    from scouthost_exec import forwarding
    from scouthost_exec.sandbox.launch import Sandbox

    sandbox = Sandbox(host, variables={})
    sandbox.acquit()
    if not sandbox.share_localhost():
        raise TaskError("Commands share no localhost, since util-linux's `nsenter` is missing or cannot be used.")
    if not sandbox.localhost:
        raise ParameterError(f"Commands already use the machine's own localhost. Open http://localhost:{inner}.")
    outer = inner if outer is None else outer
    try:
        listener = socket.create_server(("127.0.0.1", outer))
    except OSError as error:
        raise ParameterError(f"Port {outer} cannot be opened ({error.strerror}). Choose another with --as.") from None
    until_we_end, _ = os.pipe()
    line = [*sandbox.localhost.entry, sys.executable, "-I", "-S", forwarding.__file__]
    line += [str(listener.fileno()), str(inner)]
    process = Process(line, cwd="/", env={}, input=until_we_end, stderr=2, pass_fds=[listener.fileno()])
    click.echo(f"http://127.0.0.1:{listener.getsockname()[1]} leads to port {inner} of the commands. Ctrl-C closes it.")
    with suppress(KeyboardInterrupt):
        raise TaskError(f"The forwarding ended with the status {process.wait().exit_status}.")
