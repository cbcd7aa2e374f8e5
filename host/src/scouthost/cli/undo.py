"""`scouthost undo`."""

from __future__ import annotations

import itertools

import click

from scouthost.base.errors import ParameterError
from scouthost.base.wording import printable
from scouthost.changes.undo import with_undone
from scouthost.cli.output import local_time, print_table, print_text
from scouthost.cli.session import pass_host
from scouthost.host import Host


@click.command()
@click.argument("number", type=int, required=False)
@click.option("--list", "listing", is_flag=True, help="Show the recent changes with their numbers.")
@click.option("--limit", type=click.IntRange(min=0), default=30, show_default=True, help="For --list; 0 shows all.")
@pass_host
def undo(host: Host, number: int | None, listing: bool, limit: int) -> None:
    """Take back the last change that a tool made, or change NUMBER. It refuses if a file has changed since."""
    if listing:
        _list_changes(host, limit)
        return
    try:
        entry = host.undo(number)
    except ParameterError as refusal:
        raise ParameterError(printable(str(refusal))) from refusal
    name = f"change {entry.number}" if entry.number else "the interrupted change"
    print_text(f"Undid {name} ({printable(entry.description)}): {_some(entry.paths)}")


def _list_changes(host: Host, limit: int) -> None:
    for notice in host.journal.recover():
        host.caller.observer.warning(notice)
    rows = []
    for entry, is_undone in with_undone(itertools.islice(host.journal.entries(), limit or None)):
        description = printable(entry.description) + (" (undone)" if is_undone else "")
        rows.append((entry.number, local_time(entry.time), description, _some(entry.paths)))
    print_table(rows)
    if not rows:
        click.echo("No changes are recorded.", err=True)


def _some(paths: list[str]) -> str:
    return printable(", ".join(paths[:3])) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")
