"""`scouthost plugins list`."""

from __future__ import annotations

import textwrap
from typing import Any

import click

from scouthost.cli.output import print_json, print_text
from scouthost.cli.session import pass_host
from scouthost.host import Host

_NAMED_CONTRIBUTIONS = ("path_kinds", "operations", "result_types", "commands", "executors", "settings")


@click.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@pass_host
def list_plugins(host: Host, as_json: bool) -> None:
    """List the installed plugins, and what each contributes."""
    plugins = [_describe(host, name) for name in host.plugins.installed]
    if as_json:
        print_json(plugins)
        return
    for plugin in plugins:
        status = "" if plugin["status"] == "loaded" else f": {plugin['status']}"
        print_text(f"{plugin['name']} ({plugin['distribution']} {plugin['version']}){status}")
        for what, names in plugin["contributes"].items():
            print_text(textwrap.fill(f"{what}: {', '.join(names)}", 100, initial_indent="  ", subsequent_indent="    "))
    if not plugins:
        click.echo("No plugins are installed.", err=True)


def _describe(host: Host, name: str) -> dict[str, Any]:
    plugins, distribution = host.plugins, host.plugins.installed[name].dist
    contributes = {}
    for workflow in host.catalog.installed.values():
        contributes[f"{workflow.name} tasks"] = [task.name for task in workflow.tasks.values() if task.plugin == name]
    for what in _NAMED_CONTRIBUTIONS:
        names = [value.name for plugin, value in plugins.contributions(f"scouthost_{what}") if plugin == name]
        contributes[what.replace("_", " ")] = list(dict.fromkeys(names))

    status = "disabled" if name in plugins.disabled else "failed to load"
    if name in plugins:
        status = "loaded"
        contributes["hooks"] = sorted(plugins.hooks_of(name))
    return {
        "name": name,
        "distribution": distribution.name,
        "version": distribution.version,
        "status": status,
        "contributes": {what: names for what, names in contributes.items() if names},
    }
