"""`scouthost job prov`."""

import click

from scouthost import Host
from scouthost.cli import complete_job, pass_host, print_json
from scouthost_jobs.prov import mermaid, plain
from scouthost_jobs.prov.graph import trace, without_secrets
from scouthost_secrets import Secrets


@click.command()
@click.argument("target", shell_complete=complete_job)
@click.option("--format", type=click.Choice(["tree", "mermaid", "html", "json"]), default="tree", show_default=True)
@click.option("--limit", type=click.IntRange(min=0), default=200, show_default=True, help="Items to draw; 0 draws all.")
@pass_host
def prov(host: Host, target: str, format: str, limit: int) -> None:
    """Draw what TARGET rests on.

    TARGET is a file, a job, or a record that cites those: cortex:artifacts/NAME, cortex:conversations/NAME or kb:NAME.
    The record's path will do, or the end of its name.
    """
    secrets = Secrets(host)
    graph = without_secrets(trace(host, target, limit or None), secrets)
    if format == "json":
        print_json(plain.as_json(graph))
    elif format == "html":
        from scouthost_jobs.prov.page import as_html

        click.echo(as_html(graph, secrets).encode(errors="backslashreplace"))
    elif format == "mermaid":
        click.echo((text := "\n".join(mermaid.as_mermaid(graph))).encode())
        if len(text) > mermaid.MOST_CHARACTERS or sum(len(item.links) for item in graph.values()) > mermaid.MOST_LINKS:
            click.echo(
                f"Most Mermaid viewers refuse over {mermaid.MOST_CHARACTERS:,} characters or {mermaid.MOST_LINKS} "
                "links. Lower --limit, or use --format html.",
                err=True,
            )
    else:
        click.echo("\n".join(plain.as_tree(graph)).encode())
    if any(item.left_out for item in graph.values()):
        click.echo(f"These are the nearest {limit}; --limit 0 draws all.", err=True)
