"""The host's own contributions, made through the same hooks as any plugin's."""

from __future__ import annotations

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from scouthost.base.paths import find_repository
from scouthost.base.state import STATE_FOLDERS
from scouthost.settings.places import SETTINGS_FILE, trust_folder, user_settings_file
from scouthost_hookspecs import Call, Check, Executor, ProtectedPath, StorageMap, hookimpl

if TYPE_CHECKING:
    from scouthost.host import Host
    from scouthost.jobs.job import Job
    from scouthost.jobs.orders import Submit


@hookimpl(trylast=True)
def scouthost_call(call: Call) -> Job:
    job: Job = call.job
    job.run_call()
    return job


@hookimpl
def scouthost_storage_maps(host: Host, store: str) -> list[StorageMap]:
    """Return the project, the repository that holds it, and the user's own folder, which Ruby Scout uses too."""
    return [
        StorageMap("current", host.root / store, rank=10),
        StorageMap("lib", (find_repository(host.root) or host.root) / store, rank=20),
        StorageMap("user", Path.home() / ".scout" / store, rank=30),
    ]


@hookimpl
def scouthost_protected_paths() -> list[ProtectedPath]:
    sets_authority = "it decides what they may do; edit it by hand"
    return [
        ProtectedPath(Path(SETTINGS_FILE), sets_authority, "settings"),
        ProtectedPath(user_settings_file().parent, sets_authority),
        ProtectedPath(trust_folder(), "only `scouthost trust` may change it"),
        *(ProtectedPath(Path(folder), "scouthost keeps its own records there") for folder in STATE_FOLDERS),
    ]


@hookimpl
def scouthost_executors() -> list[Executor]:
    def start(host: Host, workers: int) -> AbstractContextManager[Submit]:
        from scouthost.jobs.pool import process_pool

        return process_pool(host, workers)

    return [Executor("local", start)]


@hookimpl
def scouthost_checks(host: Host) -> list[Check]:
    from scouthost.health import check_host

    return list(check_host(host))
