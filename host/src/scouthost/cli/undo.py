"""`scouthost undo`."""

from __future__ import annotations

import itertools

import click

from scouthost.changes.undo import undone_numbers
from scouthost.cli.jobs import local_time
from scouthost.cli.output import print_table, print_text
from scouthost.cli.session import pass_host
from scouthost.host import Host


@click.command()
@click.argument("number", type=int, required=False)
@click.option("--list", "listing", is_flag=True, help="Show the recent changes with their numbers.")
@click.option("--limit", type=click.IntRange(min=0), default=30, show_default=True, help="For --list; 0 shows all.")
@pass_host
def undo(host: Host, number: int | None, listing: bool, limit: int) -> None:
    """Take back the last change that a tool made, or change NUMBER. It refuses if a file has changed since."""
    if not listing:
        entry = host.undo(number)
        print_text(f"Undid change {entry.number} ({entry.description}): {_some(entry.paths)}")
        return
    for notice in host.journal.recover():
        host.caller.observer.warning(notice)
    entries = list(itertools.islice(host.journal.entries(), limit or None))
    undone = undone_numbers(entries)
    print_table(
        (
            each.number,
            local_time(each.time),
            each.description + " (undone)" * (each.number in undone),
            _some(each.paths),
        )
        for each in entries
    )
    if not entries:
        click.echo("No changes are recorded.", err=True)


def _some(paths: list[str]) -> str:
    return ", ".join(paths[:3]) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")
