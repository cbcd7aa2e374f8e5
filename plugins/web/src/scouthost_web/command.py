"""`scouthost web`."""

import click

from scouthost import Host
from scouthost.cli import pass_host


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), help="0 takes a free one. By default 8766, or a free one if that is taken."
)
@click.option("--open/--no-open", "opens", default=True, help="Open the page in a browser, which is the default.")
@pass_host
def web(host: Host, port: int | None, opens: bool) -> None:
    """Serve the project's claims, jobs, changes and conversations on loopback, and print the address with its token."""
    from scouthost_web.server import serve

    serve(host, port, opens)
