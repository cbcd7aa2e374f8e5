"""Declares the commands. Each loads only when it runs."""

from scouthost import Command, hookimpl


@hookimpl
def scouthost_commands() -> list[Command]:
    return [
        Command("job list", "scouthost_jobs.records:list_jobs", "List recorded jobs, newest first."),
        Command("job info", "scouthost_jobs.records:info", "Show a job's record."),
        Command("job clean", "scouthost_jobs.records:clean", "Delete jobs, so that they are computed again."),
        Command("job wait", "scouthost_jobs.following:wait", "Wait until jobs have ended."),
        Command("job log", "scouthost_jobs.following:log", "Print a job's log."),
        Command("job cancel", "scouthost_jobs.following:cancel", "Stop running jobs."),
        Command("job why", "scouthost_jobs.why:why", "Name what differs from the nearest earlier job."),
        Command("job prov", "scouthost_jobs.prov.command:prov", "Draw what a job or a stored record rests on."),
        Command("job gc", "scouthost_jobs.gc.command:gc", "Delete old jobs, undo history and caches."),
        Command("job pins", "scouthost_jobs.pins:pins", "List the jobs that are kept because they are cited."),
        Command("job unpin", "scouthost_jobs.pins:unpin", "Let cited jobs go."),
    ]
