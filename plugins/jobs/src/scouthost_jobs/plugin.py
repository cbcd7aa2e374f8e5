"""Declares the commands. Each loads only when it runs."""

from scouthost import Command, hookimpl


@hookimpl
def scouthost_commands() -> list[Command]:
    return [
        Command("job why", "scouthost_jobs.why:why", "Name what differs from the nearest earlier job."),
        Command("job prov", "scouthost_jobs.prov.command:prov", "Draw what a job or a stored record rests on."),
        Command("job gc", "scouthost_jobs.gc.command:gc", "Delete old jobs, undo history and caches."),
        Command("job pins", "scouthost_jobs.pins:pins", "List the jobs that are kept because they are cited."),
        Command("job unpin", "scouthost_jobs.pins:unpin", "Let cited jobs go."),
    ]
