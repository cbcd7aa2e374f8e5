"""`scouthost job pins` and `job unpin`."""

from collections import defaultdict

import click

from scouthost import Host, ParameterError, suggest
from scouthost.cli import complete_job, pass_host, print_json, print_table
from scouthost_jobs.text import one_line


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@pass_host
def pins(host: Host, as_json: bool) -> None:
    """List the jobs that are kept because a record cites them, each with that record."""
    rows = sorted((id, source) for source, ids in _cited_by_source(host).items() for id in ids if host.jobs.read(id))
    if as_json:
        print_json([{"job": id, "cited_by": source} for id, source in rows])
    elif rows:
        print_table((id, one_line(source, 1000)) for id, source in rows)
    else:
        click.echo("No job is cited.", err=True)


@click.command()
@click.argument("targets", nargs=-1, required=True, shell_complete=complete_job)
@pass_host
def unpin(host: Host, targets: tuple[str, ...]) -> None:
    """Let `job gc` and `job clean` take cited jobs. Nothing is deleted now.

    Each of TARGETS is a job, or a record as `job pins` names it, which lets go of all that this record cites.
    """
    cited = _cited_by_source(host)
    records = {target for target in targets if target in cited}
    jobs = {_cited_job(host, cited, target) for target in targets if target not in records}
    released = jobs.union(*(cited[source] for source in records))
    for id in released:
        others = [source for source, ids in cited.items() if id in ids and source not in records]
        host.jobs.pins.release(id, but_for=() if id in jobs else others)
    holders = {id: source for source, ids in _cited_by_source(host).items() for id in ids & released}
    for id in sorted(released):
        if id in holders:
            click.echo(f"{id} stays for as long as {one_line(holders[id], 1000)} cites it.")
        else:
            click.echo(f"Unpinned {id}")


def _cited_job(host: Host, cited: dict[str, set[str]], target: str) -> str:
    if not host.jobs.id_meant_by(target) or ":" in target.partition("/")[0]:
        raise ParameterError(f"{target[:200]} is neither a job nor a record that cites one. {suggest(target, cited)}")
    id = host.jobs.get(target).id
    if not any(id in ids for ids in cited.values()):
        raise ParameterError(
            f"No record cites {id} itself. If it is kept, a cited job rests on it: `scouthost job pins` lists those."
        )
    return id


def _cited_by_source(host: Host) -> dict[str, set[str]]:
    """Return the jobs of each record: those that it pinned, and those that it cites now if it is in sight."""
    cited = defaultdict(set)
    for pin in host.jobs.pins.all():
        for source in pin.sources:
            cited[source].add(pin.job)
    for citation in host.plugins.collect("scouthost_citations", host=host):
        for name in (*citation.jobs, *filter(host.jobs.id_of, citation.files)):
            if id := host.jobs.id_meant_by(name):
                cited[citation.source].add(id)
    return dict(cited)
