"""`scouthost doctor`."""

from __future__ import annotations

import click

from scouthost.base.errors import ParameterError
from scouthost.cli.output import print_table
from scouthost.cli.session import Session, host_options
from scouthost_hookspecs import Check


@click.command(params=host_options())
@click.option("--fix", is_flag=True, help="Mend what can be mended. `scouthost undo` takes that back.")
@click.pass_context
def doctor(context: click.Context, fix: bool) -> None:
    """Check the installation, the settings and each plugin. It runs no project code, and exits 1 on an error."""
    session = Session.of(context)
    session.terminal.is_muted = True  # each warning is listed below instead
    try:
        host = session.host()
    except ParameterError as error:
        checks = [Check("error", str(error))]
    else:
        checks = host.plugins.collect("scouthost_checks", host=host)
        host.plugins.by_name("scouthost_commands", "command")
        loaded = [plugin.name for plugin in host.plugins.loaded]
        checks.append(Check("ok", f"Plugins: {', '.join(loaded) or 'none'}"))
        checks += [Check("error", fault) for fault in host.plugins.faults]
    rows: list[tuple[str, str]] = []
    for check in checks:
        if fix and check.fix:
            check.fix()
        rows.append(("fixed" if fix and check.fix else check.level, check.message))
    print_table(rows)
    context.exit(int(any(level == "error" for level, _ in rows)))
