"""`scouthost trust`."""

from __future__ import annotations

import re

import click

from scouthost.cli.output import print_text
from scouthost.cli.session import Session
from scouthost.settings import trust as approvals


@click.command()
@click.option("--revoke", is_flag=True, help="Withdraw the trust.")
@click.pass_context
def trust(context: click.Context, revoke: bool) -> None:
    """Let the project's settings files, as they are now, widen what tools may do. Any edit withdraws the trust."""
    session = Session.of(context)
    session.terminal.is_muted = True  # or it would first advise running this very command
    host = session.host()
    files = [
        protected.path
        for protected in host.access.protected
        if protected.kind == "settings" and protected.path.is_file()
    ]
    for file in files:
        if revoke:
            approvals.revoke(file)
            print_text(f"No longer trusted: {file}")
        else:
            approvals.trust(file, content := file.read_bytes())
            lines = (line for line in content.decode(errors="replace").splitlines() if not re.match(r"\s*(#|$)", line))
            print_text("\n    ".join([f"Trusted {file}, which says:", *lines]))
    if not files:
        print_text(f"{host.root} has no plugins.toml, so there is nothing to trust.")
