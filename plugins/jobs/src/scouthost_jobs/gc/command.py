"""`scouthost job gc`."""

import sys
import time
from collections import Counter
from contextlib import redirect_stdout

import click

from scouthost import Host
from scouthost.cli import pass_host, print_json, print_table
from scouthost_jobs.gc import keeping, leftovers, stock
from scouthost_jobs.gc.choosing import Limits, choose, superseded_jobs
from scouthost_jobs.gc.deleting import Taken, delete, take_stock
from scouthost_jobs.gc.quantities import parse_age, parse_size, show_size
from scouthost_jobs.gc.stock import STORES, Piece
from scouthost_jobs.text import one_line


@click.command()
@click.option("--older-than", metavar="AGE", help="Take what was last written this long ago, such as 30d or 12h.")
@click.option("--max-size", metavar="SIZE", help="Take the oldest until the rest fits, such as 10GB.")
@click.option("--superseded", is_flag=True, help="Take the jobs of code that has since changed. Loads the project.")
@click.option("--only", type=click.Choice(STORES), multiple=True, help="Look at this store alone.")
@click.option("--without", metavar="PLUGIN", multiple=True, help="Go on although this plugin is off or broken.")
@click.option("--dry-run", "--dry_run", is_flag=True, help="List what would go, and delete nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@pass_host
def gc(
    host: Host,
    older_than: str | None,
    max_size: str | None,
    superseded: bool,
    only: tuple[str, ...],
    without: tuple[str, ...],
    dry_run: bool,
    as_json: bool,
) -> None:
    """Delete jobs, undo history and caches by age, size or superseded code, and sweep up after killed jobs.

    A job is as young as the youngest job that used it; a replay does not count.
    It stays if it is running, is cited, or made a file that is still there, and so does all that it rests on.
    The undo history of the last 30 days stays too, unless `--only journal` names it.
    """
    used_before = None if older_than is None else time.time() - parse_age(older_than)
    size_limit = None if max_size is None else parse_size(max_size)
    stores = only or STORES
    keeping.check_plugins(host, without)
    pieces = take_stock(host)
    with redirect_stdout(sys.stderr):  # the project's code may print as it loads
        limits = Limits(used_before, size_limit, superseded_jobs(host, pieces) if superseded else ())
    if "journal" not in only:
        keeping.keep(pieces, keeping.recent_changes(pieces), keeping.RECENT_UNDO)
    keeping.keep(pieces, keeping.makers_of_present_files(host), "made a file")
    # Asked last, to leave the least time for a new citation.
    keeping.keep(pieces, cited := keeping.cited_names(host), "cited")
    taken = list(delete(host, pieces, choose(pieces, stores, limits), dry_run))
    if "jobs" in stores:
        swept = leftovers.sweep(host, cited, dry_run)
        taken += [Taken(host.access.relative(path), stock.measure(path)[0], "leftover") for path in swept]
        if not dry_run:
            host.jobs.pins.sweep()
    gone = {each.name for each in taken}
    left = [piece for piece in pieces.values() if piece.store in stores and piece.name not in gone]
    if size_limit is not None and sum(piece.size for piece in left) > size_limit:
        warning = f"What has to stay is more than {max_size}."
        if any(piece.kept_for == keeping.RECENT_UNDO for piece in left):
            warning += f" The undo history of the last {keeping.RECENT_DAYS} days goes only with --only journal."
        host.caller.observer.warning(warning)
    _report(taken, left, dry_run, as_json)


def _report(taken: list[Taken], left: list[Piece], dry_run: bool, as_json: bool) -> None:
    sizes = [piece.size for piece in left]
    kept = Counter(piece.kept_for for piece in left if piece.kept_for)
    if as_json:
        print_json({"dry_run": dry_run, "taken": [each._asdict() for each in taken], "left": sum(sizes), "kept": kept})
        return
    if dry_run:
        print_table((each.reason, show_size(each.size), one_line(each.name, 400)) for each in taken)
    freed = show_size(sum(each.size for each in taken))
    protected = "".join(f", {count} {reason}" for reason, count in sorted(kept.items()))
    click.echo(
        f"{'Would delete' if dry_run else 'Deleted'}: {len(taken)} ({freed}). "
        f"Left: {len(sizes)} ({show_size(sum(sizes))}){protected}."
    )
