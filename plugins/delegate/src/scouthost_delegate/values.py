"""What the Python API returns. A sandboxed session loads this file too, so it uses only the standard library."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

TERMINAL = ("succeeded", "failed", "cancelled")
_RECEIPT_EVENTS = 8


@dataclass(frozen=True)
class ChildHandle:
    """A child that was admitted. It says nothing of how its work went.

    Attributes:
        session_dir: The folder that holds its chat, `agent.chat`.
        job: The id of its first process's job.
    """

    rlm_child_id: str
    name: str
    session_dir: str
    model: str
    job: str


@dataclass(frozen=True)
class LaunchContext:
    """How a command was launched. It holds no environment, and `mode` is only the caller's label."""

    command: str
    cwd: str
    shell: str
    mode: str | None


@dataclass(frozen=True)
class BashResult:
    """How a command ended.

    Attributes:
        exit_code: 128 + n after the signal n.
        output: stdout and stderr, merged.
        duration: In seconds.
        context: The same as the handle's.
        warning: Why it ran with no sandbox, or which protected path that it created, such as `.git`, was set aside.
        changed: What it created, modified and deleted, as in the result of the task `bash`. None if nothing.
    """

    exit_code: int
    output: str
    duration: float
    context: LaunchContext
    warning: str | None = None
    changed: dict[str, Any] | None = field(default=None, hash=False)


@dataclass(frozen=True)
class DeliveryStage:
    """What was staged.

    Attributes:
        workspace: Absolute.
        destination: Absolute.
        files: Relative to both, in the declared order.
        dependencies: Pairs of a file and the files that it needs.
    """

    workspace: str
    destination: str
    files: tuple[str, ...]
    dependencies: tuple[tuple[str, tuple[str, ...]], ...]


def print_receipt(events: Sequence[Mapping[str, Any]]) -> None:
    """Print a line about the watches that have ended. In a REPL an assigned result shows nothing."""
    keys = ("event_id", "watch_id", "state")
    ended = [{key: event[key] for key in keys} for event in events if event["state"] in TERMINAL]
    if ended:
        receipt = {
            "terminal_events": ended[:_RECEIPT_EVENTS],
            "additional_terminal_events": len(ended[_RECEIPT_EVENTS:]),
            "action": "Read the events' evidence before you report the task as done.",
        }
        print(f"job_watch.consume: {json.dumps(receipt, separators=(',', ':'))}")
