"""The plugin's hooks. Each command loads only when it runs."""

from collections.abc import Generator
from types import ModuleType
from typing import TYPE_CHECKING

from scouthost import Call, Command, Context, ScouthostError, Setting, Workflow, hookimpl
from scouthost_jobs import hooks

if TYPE_CHECKING:
    from scouthost import Job

_DESCRIPTION = "Whether results still hold, how they were made, and making them again."
_INSTRUCTIONS = "After data or code has changed, call status, then refresh, and correct each claim that stays stale."
_RESULTS = "scouthost_jobs.results.commands"


@hookimpl
def scouthost_tasks() -> list[Workflow]:
    from scouthost_jobs.tasks import TASKS

    return [Workflow("Results", TASKS, description=_DESCRIPTION, instructions=_INSTRUCTIONS, gives_way=True)]


@hookimpl
def scouthost_settings() -> list[Setting]:
    return [
        Setting("journal_megabytes", float, 100, "The undo history's size; 0 for no limit."),
        Setting("jobs_megabytes", float, 10_000, "The size of the jobs and caches together; 0 for no limit."),
    ]


@hookimpl(wrapper=True, trylast=True)
def scouthost_call(call: Call) -> Generator[None, "Job", "Job"]:
    job = yield
    if call.job.is_recorded and not call.job.replayed and Context.current() is None:
        from scouthost_jobs.gc.bounding import keep_within_limits

        try:
            keep_within_limits(call.host)
        except (ScouthostError, OSError) as error:  # the call itself has succeeded
            call.caller.observer.warning(f"Old jobs and changes could not be dropped: {error}")
    return job


@hookimpl
def scouthost_hookspecs() -> list[ModuleType]:
    return [hooks]


@hookimpl
def scouthost_commands() -> list[Command]:
    return [
        Command("status", f"{_RESULTS}:status", "Say which claims and derived files still hold."),
        Command("refresh", f"{_RESULTS}:refresh", "Run again what is stale."),
        Command("reproduce", f"{_RESULTS}:reproduce", "Make a result again from its sources, and compare."),
        Command("export", f"{_RESULTS}:export", "Write a result and all that it was made from as an RO-Crate."),
        Command("job list", "scouthost_jobs.records:list_jobs", "List recorded jobs, newest first."),
        Command("job info", "scouthost_jobs.records:info", "Show a job's record."),
        Command("job clean", "scouthost_jobs.records:clean", "Delete jobs, so that they are computed again."),
        Command("job wait", "scouthost_jobs.following:wait", "Wait until jobs have ended."),
        Command("job log", "scouthost_jobs.following:log", "Print a job's log."),
        Command("job cancel", "scouthost_jobs.following:cancel", "Stop running jobs."),
        Command("job why", "scouthost_jobs.why:why", "Name what differs from the nearest earlier job."),
        Command("job prov", "scouthost_jobs.prov.command:prov", "Draw what a file, a job or a claim was made from."),
        Command("job gc", "scouthost_jobs.gc.command:gc", "Delete old jobs, undo history and caches."),
        Command("job pins", "scouthost_jobs.pins:pins", "List the jobs that are kept because they are cited."),
        Command("job unpin", "scouthost_jobs.pins:unpin", "Let cited jobs go."),
    ]
