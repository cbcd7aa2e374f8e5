"""`scouthost undo` and `scouthost redo`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import contextmanager

import click

from scouthost.base.errors import ParameterError
from scouthost.base.wording import name_some, printable
from scouthost.cli.output import local_time, print_table, print_text
from scouthost.cli.session import pass_host
from scouthost.host import Host


@click.command()
@click.argument("number", type=int, required=False)
@click.option("--list", "listing", is_flag=True, help="Show the recent changes with their numbers.")
@click.option("--diff", is_flag=True, help="Show what change NUMBER did, by default the last, and take nothing back.")
@click.option("--to", "first", type=int, metavar="NUMBER", help="Go back to before this change, all or nothing.")
@click.option("--limit", type=click.IntRange(min=0), default=30, show_default=True, help="For --list; 0 shows all.")
@pass_host
def undo(host: Host, number: int | None, listing: bool, diff: bool, first: int | None, limit: int) -> None:
    """Take back the last change that a tool or a command made, or change NUMBER. It never overwrites a later edit."""
    if listing or diff:
        for notice in host.journal.recover():
            host.caller.observer.warning(notice)
    if first is not None and (number is not None or diff):
        raise ParameterError("--to takes back a change and all later ones, so it goes without NUMBER and --diff.")
    if listing:
        _list_changes(host, limit)
    elif diff:
        for line in host.diff(max(host.journal.numbers(), default=1) if number is None else number):
            print_text(f"{line}\n")
    elif first is not None:
        with _printable_refusal():
            entries = host.undo_together([first, *(later for later in host.journal.numbers() if later > first)])
        paths = sorted({path for entry in entries for path in entry.paths})
        print_text(f"Went back to before change {first}: {_some(paths)}")
    else:
        with _printable_refusal():
            entry = host.undo(number)
        name = f"change {entry.number}" if entry.number else "the interrupted change"
        print_text(f"Undid {name} ({printable(entry.description)}): {_some(entry.paths)}")


@click.command()
@pass_host
def redo(host: Host) -> None:
    """Make again what the last undo took back. It never overwrites a later edit."""
    with _printable_refusal():
        entry = host.redo()
    print_text(f"Redid {printable(entry.description.removeprefix('undo '))}: {_some(entry.paths)}")


def _list_changes(host: Host, limit: int) -> None:
    rows = []
    for entry, is_undone in itertools.islice(host.journal.history(), limit or None):
        description = printable(entry.description) + (" (undone)" if is_undone else "")
        rows.append((entry.number, local_time(entry.time), description, _some(entry.paths)))
    print_table(rows)
    if not rows:
        click.echo("No changes are recorded.", err=True)


@contextmanager
def _printable_refusal() -> Iterator[None]:
    try:
        yield
    except ParameterError as refusal:
        raise ParameterError(printable(str(refusal))) from refusal


def _some(paths: list[str]) -> str:
    return printable(name_some(paths, 3))
