"""`scouthost mcp`."""

import itertools
import os
import sys
from pathlib import Path

import click

from scouthost import Host, ParameterError
from scouthost.cli import pass_host, print_text
from scouthost_mcp.address import url_of
from scouthost_mcp.clients import CLIENTS, TOKEN_VARIABLE, http_config, stdio_config
from scouthost_mcp.selection import Selection
from scouthost_mcp.variables import needed_variables

_WAIT = 45  # Claude's desktop app, the least patient client, gives up after about 60 seconds


@click.command()
@click.option("--all", "everything", is_flag=True, help="Serve every workflow. It implies --allow-code.")
@click.option("--plugin", "plugins", multiple=True, metavar="NAME", help="Serve this plugin's tasks.")
@click.option(
    "--tool", "specs", multiple=True, metavar="SPEC", help="Serve 'Workflow [task [input | name=value ...]]'."
)
@click.option("--http", is_flag=True, help=f"Serve streamable HTTP, with the bearer token in {TOKEN_VARIABLE}.")
@click.option("--host", "address", default="127.0.0.1", show_default=True, help="The address for --http.")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 takes a free one.")
@click.option(
    "--lean/--no-lean",
    default=None,
    help="List at most 25 tools, and let the model search for the rest. --print-config chooses it.",
)
@click.option(
    "--wait",
    type=click.FloatRange(0, 86_400),
    default=_WAIT,
    show_default=True,
    metavar="SECONDS",
    help="A call that takes longer returns its job, and goes on; 0 for no limit.",
)
@click.option(
    "--print-config",
    "client",
    type=click.Choice(list(CLIENTS)),
    is_flag=False,
    flag_value="claude-code",
    help="Print the settings that connect a client, by default Claude Code, and exit.",
)
@pass_host
def mcp(
    host: Host,
    everything: bool,
    plugins: tuple[str, ...],
    specs: tuple[str, ...],
    http: bool,
    address: str,
    port: int,
    lean: bool | None,
    wait: float,
    client: str | None,
) -> None:
    """Serve tasks as tools to an MCP client: by default those of ComputerUse, Cortex and Results, over stdio."""
    _refuse_careless_root(host)
    selection = Selection(host, everything, plugins, specs)
    # Taken out of the environment, so that no command that a tool runs can read it there.
    token = os.environ.pop(TOKEN_VARIABLE, None)
    if client:
        if http:
            config = http_config(CLIENTS[client], url_of(address, port), token if port else None)
        else:
            words = _words_to_start(host) + (["--lean"] if lean is None else [])
            config = stdio_config(CLIENTS[client], words, needed_variables(host))
        print_text(config.text)
        # The advice goes to stderr, so that the settings can be sent straight to their file.
        click.echo("\n".join(config.advice), err=True)
        return

    from scouthost_mcp.server import ToolServer

    server = ToolServer(host, selection, is_lean=bool(lean), wait=wait)
    if http:
        from scouthost_mcp.http import serve_http

        serve_http(host, server, address, port, token)
    else:
        from scouthost_mcp.stdio import serve_stdio

        serve_stdio(server)


def _refuse_careless_root(host: Host) -> None:
    """Desktop clients start servers in `/` or the home folder, which would put every file within the tools' reach."""
    source = click.get_current_context().find_root().get_parameter_source("directory")
    if source is not click.ParameterSource.COMMANDLINE and host.root in (Path("/"), Path.home().resolve()):
        raise ParameterError(
            f"The server was started in {host.root}, which is too wide for a project. Name the project's folder: "
            "`scouthost -C DIR mcp`. There, `scouthost mcp --print-config` prints a client's settings."
        )


def _words_to_start(host: Host) -> list[str]:
    """Return this command line with the absolute program and folder, and without `--print-config`."""
    script = Path(sys.executable).with_name("scouthost")
    program = [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "scouthost"]
    kept = []
    for before, word in itertools.pairwise(sys.argv):
        is_folder = word.startswith("-C") or before == "-C"
        is_printing = word.startswith("--print-config") or (before == "--print-config" and word in CLIENTS)
        if not is_folder and not is_printing:
            kept.append(word)
    return [*program, "-C", str(host.root), *kept]
