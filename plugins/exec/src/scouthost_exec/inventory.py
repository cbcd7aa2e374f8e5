"""The result of `sandbox_paths`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scouthost import TaskError
from scouthost_exec.sandbox import bubblewrap
from scouthost_exec.sandbox.grants import Grant, gather
from scouthost_exec.sandbox.paths import read_pointer
from scouthost_exec.sandbox.plan import TMP, Mount, Plan

if TYPE_CHECKING:
    from scouthost import Host

_NOTE = (
    "One policy serves the file tools and the sandbox: both may write the root and allowed_paths (--allow-write) and "
    "read read_paths (--allow-read), and neither may change what is protected. Only commands also read exec_paths (the "
    "system and the toolchains on PATH), and write the scratch folder, as /tmp, and their job's files folder."
)


def describe_sandbox(host: Host) -> dict[str, Any]:
    access = host.access
    try:
        program, warning = bubblewrap.choose(host)
        is_unconfined = program is None
    except TaskError as refusal:  # the file tools still follow the policy
        program, warning, is_unconfined = None, str(refusal), False
    grants = gather(host, access.network)
    plan = Plan(grants)
    scratch = [Grant(TMP, grants.scratch, "dirs", {})] if program and not plan.shows(TMP) else []
    autorun = [grant for grant in grants.autorun if Path(grant.real) not in access.writable]
    mounted = (line.split() for line in read_pointer("/proc/mounts").splitlines())
    return {
        "root": str(host.root),
        "pwd": str(host.root),
        "home": grants.home.path,
        "bwrap": program,
        "network": access.network or is_unconfined,
        "git": access.git,
        "note": _NOTE,
        "writable": _entries([*grants.writable, *scratch]),
        "readable": _entries([*grants.readable, *grants.tools]),
        "protected": _entries(grants.mountable([*grants.protected, *autorun])),
        "mounts": [_mount(mount) for mount in plan.mounts if program and mount.source],
        "realized_mounts": [
            {"source": source, "destination": destination, "type": kind, "mode": options[:2]}
            for source, destination, kind, options, *_ in mounted
        ],
    } | ({"warning": warning} if warning else {})


def _entries(grants: Iterable[Grant]) -> list[dict[str, Any]]:
    return [_entry(grant) for grant in {grant.path: grant for grant in grants}.values()]


def _entry(grant: Grant) -> dict[str, Any]:
    is_link, exists = os.path.islink(grant.path), os.path.exists(grant.path)
    return {
        "path": grant.path,
        "symlink": is_link,
        "readlink": os.readlink(grant.path) if is_link else None,
        "realpath": grant.real if exists else None,
        "exists": exists,
        "type": _kind(grant.path),
        "origin": grant.origin,
    }


def _kind(path: str) -> str:
    if os.path.islink(path):
        return "symlink"
    if os.path.isdir(path):
        return "directory"
    return "file" if os.path.exists(path) else "missing"


def _mount(mount: Mount) -> dict[str, Any]:
    return {
        "source": mount.source,
        "destination": mount.destination,
        "mode": mount.mode,
        "requested_path": mount.requested,
        "redirect": mount.requested != mount.destination,
    }
