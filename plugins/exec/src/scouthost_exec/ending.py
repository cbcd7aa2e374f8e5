"""Signalling all the processes of a command, and giving each its time to clean up.

Signalling the group would not do: a descendant may have left it, and bubblewrap answers a signal by killing the
sandbox at once, before a command can flush its output or remove its lock files.
"""

import os
import signal
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

from scouthost import Process

_TICK = 0.01


def kill_tree(
    process: Process,
    is_sandboxed: bool,
    is_traced: bool,
    number: int,
    grace: float,
    pause: Callable[[float], None] = time.sleep,
) -> None:
    """After TERM it waits, by calling `pause`, until all have ended. What is left after `grace` seconds gets KILL."""
    inits, members = _tree(process, is_sandboxed, is_traced)
    is_wrapped = is_sandboxed or is_traced
    if number != signal.SIGTERM:
        _signal_command(process, is_wrapped, members, number)
        return
    if is_wrapped and not members:
        # It is still being set up. Its init process ignores TERM, and would go on to start the command.
        process.send_signal(signal.SIGTERM)
        process.send_signal(signal.SIGKILL)
        return
    # The shell usually dies first. The sandbox's init would then exit, which kills all that are still cleaning up.
    _signal_each(inits, signal.SIGSTOP)
    try:
        _signal_command(process, is_wrapped, members, signal.SIGTERM)
        deadline = time.monotonic() + grace
        while (members := list(filter(_is_alive, members))) and time.monotonic() < deadline:
            pause(_TICK)
    finally:
        if members:
            _signal_each(members, signal.SIGKILL)
            process.send_signal(signal.SIGKILL)
        _signal_each(inits, signal.SIGCONT)


def interrupt(process: Process, is_sandboxed: bool, is_traced: bool, children_too: bool) -> None:
    """Send INT to the command's first process, or to all of them."""
    _, members = _tree(process, is_sandboxed, is_traced)
    with suppress(psutil.Error):
        members.sort(key=lambda member: (member.create_time(), member.pid))
    _signal_each(members if children_too else members[:1], signal.SIGINT)


def _tree(process: Process, is_sandboxed: bool, is_traced: bool) -> tuple[list[psutil.Process], list[psutil.Process]]:
    """Return the sandbox's or the recorder's init process, if there is one, and the command's own processes."""
    try:
        leader = psutil.Process(process.pid)
        if not (is_sandboxed or is_traced):
            return [], [leader, *leader.children(recursive=True)]
        inits = leader.children()
        if is_sandboxed and is_traced:  # the recorder's child is bubblewrap
            inits = [init for bubblewrap in inits for init in bubblewrap.children()]
        return inits, [each for init in inits for each in init.children(recursive=True)]
    except psutil.Error:
        return [], []


def _signal_command(process: Process, is_wrapped: bool, members: list[psutil.Process], number: int) -> None:
    """Once each, since many programs take a second TERM for an order to skip their cleaning up."""
    if is_wrapped and members:
        _signal_each(members, number)
    else:
        process.send_signal(number)
        _signal_each([each for each in members if _group_of(each) != process.pid], number)


def _signal_each(processes: Iterable[psutil.Process], number: int) -> None:
    for each in processes:
        with suppress(psutil.Error):
            each.send_signal(number)


def _group_of(process: psutil.Process) -> int | None:
    try:
        return os.getpgid(process.pid)
    except OSError:
        return None


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
