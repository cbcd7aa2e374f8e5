"""Clearing the job store of files that belong to no job: what killed processes left."""

from __future__ import annotations

import json
import os
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Container, Iterator
from pathlib import Path

from scouthost import FileLock, Host

# A `read` job has no record and no lock while it runs, so only age tells that its files are abandoned.
_ABANDONED_AFTER = 24 * 3600
_SIDECAR = "info|files|log|lock|run|runlog|runlock|runpartial"
_OURS = re.compile(rf"(?:\.partial-)?(.+_[0-9a-f]{{32}}(?:\..+?)??)(?:\.(?:{_SIDECAR}))?")


def sweep(host: Host, spared: Container[str], dry_run: bool) -> Iterator[Path]:
    """Delete what killed jobs left, but for that of some ids. Each path is yielded just before it goes."""
    for prefix in host.jobs.task_folders():
        yield from _sweep_folder(host, prefix, spared, dry_run)


def _sweep_folder(host: Host, prefix: str, spared: Container[str], dry_run: bool) -> Iterator[Path]:
    store = host.jobs
    folder = store.location(prefix)
    for job, names in _names_by_job(folder).items():
        if (id := prefix + job) in spared or not _useless(folder, job, names) or store.launch(id).is_running:
            continue
        lock = FileLock(own_lock := f"{folder}{job}.lock")
        if lock.is_held() or not (dry_run or lock.try_acquire()):
            continue
        try:
            # The job may have been computed since the first look.
            for name in _useless(folder, job, names):
                yield (path := Path(folder, name))
                if not dry_run and str(path) != own_lock:
                    _delete(path)
        finally:
            lock.release()


def _names_by_job(folder: str) -> dict[str, list[str]]:
    """Whatever is not named like a job's file is left out."""
    names = set(os.listdir(folder))
    grouped = defaultdict(list)
    for name in names:
        # A list of results goes when the last of them does.
        if name.endswith(".runs") and f"{name}.info" not in names:
            continue
        if match := _OURS.fullmatch(name):
            # A result's own extension may be that of a sidecar.
            whole = name.removeprefix(".partial-")
            grouped[whole if f"{whole}.info" in names else match[1]].append(name)
    return grouped


def _useless(folder: str, job: str, names: list[str]) -> list[str]:
    """Which of a job's entries are of no use, provided that it is not running."""
    location = folder + job
    is_promised_path = os.path.islink(location) and os.path.exists(location)
    if is_promised_path or _is_whole_record(f"{location}.info"):
        return [name for name in names if name in (f".partial-{job}", f"{job}.lock")]
    try:
        touched = max((os.lstat(folder + name).st_mtime for name in names if name != f"{job}.lock"), default=0)
    except FileNotFoundError:
        return []
    return names if time.time() - touched > _ABANDONED_AFTER else []


def _is_whole_record(path: str) -> bool:
    """Of any format, a newer one too."""
    try:
        with open(path, "rb") as file:
            json.load(file)
    except (FileNotFoundError, ValueError):
        return False
    return True


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
