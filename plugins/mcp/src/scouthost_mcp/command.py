"""`scouthost mcp`."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from scouthost import Host, ParameterError
from scouthost.cli import pass_host, print_json
from scouthost_mcp.address import url_of
from scouthost_mcp.selection import Selection

TOKEN_VARIABLE = "SCOUTHOST_MCP_TOKEN"


@click.command()
@click.option("--all", "everything", is_flag=True, help="Serve every workflow. It implies --allow-code.")
@click.option("--plugin", "plugins", multiple=True, metavar="NAME", help="Serve this plugin's tasks.")
@click.option(
    "--tool", "specs", multiple=True, metavar="SPEC", help="Serve 'Workflow [task [input | name=value ...]]'."
)
@click.option("--http", is_flag=True, help=f"Serve streamable HTTP, with the bearer token in {TOKEN_VARIABLE}.")
@click.option("--host", "address", default="127.0.0.1", show_default=True, help="The address for --http.")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 takes a free one.")
@click.option("--print-config", is_flag=True, help="Print the JSON that connects a client, and exit.")
@pass_host
def mcp(
    host: Host,
    everything: bool,
    plugins: tuple[str, ...],
    specs: tuple[str, ...],
    http: bool,
    address: str,
    port: int,
    print_config: bool,
) -> None:
    """Serve tasks as tools to an MCP client: by default those of ComputerUse and Cortex, over stdio."""
    _refuse_careless_root(host)
    selection = Selection(host, everything, plugins, specs)
    # Taken out of the environment, so that no command that a tool runs can read it there.
    token = os.environ.pop(TOKEN_VARIABLE, None)
    if print_config:
        print_json({"mcpServers": {"scouthost": _http_config(address, port, token) if http else _stdio_config(host)}})
    elif http:
        from scouthost_mcp.http import serve_http

        serve_http(host, selection, address, port, token)
    else:
        from scouthost_mcp.stdio import serve_stdio

        serve_stdio(host, selection)


def _refuse_careless_root(host: Host) -> None:
    """Desktop clients start servers in `/` or the home folder, which would put every file within the tools' reach."""
    source = click.get_current_context().find_root().get_parameter_source("directory")
    if source is not click.ParameterSource.COMMANDLINE and host.root in (Path("/"), Path.home().resolve()):
        raise ParameterError(
            f"The server was started in {host.root}, which is too wide for a project. Name the project's folder: "
            "`scouthost -C DIR mcp`. There, `scouthost mcp --print-config` prints a client's settings."
        )


def _stdio_config(host: Host) -> dict[str, Any]:
    script = Path(sys.executable).with_name("scouthost")
    command, *start = [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "scouthost"]
    given, kept = iter(sys.argv[1:]), []
    for argument in given:
        if argument == "-C":
            next(given)
        elif argument != "--print-config" and not argument.startswith("-C"):
            kept.append(argument)
    return {"command": command, "args": [*start, "-C", str(host.root), *kept]}


def _http_config(address: str, port: int, token: str | None) -> dict[str, Any]:
    if not token or not port:
        raise ParameterError(
            f"A client's settings need a lasting token and port. Set {TOKEN_VARIABLE}, and not --port 0."
        )
    return {"type": "http", "url": url_of(address, port), "headers": {"Authorization": f"Bearer {token}"}}
