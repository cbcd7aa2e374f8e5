"""Completing arguments in the shell."""

from __future__ import annotations

import click

from scouthost.cli.session import Session

_MOST_JOBS = 200


def complete_job(context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    """Return the ids of the newest jobs that start so, for click's `shell_complete=`."""
    return Session.of(context).host().jobs.newest(prefix=start)[:_MOST_JOBS]


def complete_workflow(context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    return [name for name in Session.of(context).host().workflows() if name.startswith(start)]
