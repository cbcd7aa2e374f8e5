"""Finding bubblewrap, and explaining why it does not start."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from scouthost import Process, TaskError
from scouthost_exec.sandbox.paths import is_within, read_pointer

if TYPE_CHECKING:
    from scouthost import Host

# Started by root, bubblewrap would keep the capability to mount a read-only folder anew.
ISOLATION = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL")
TRIAL = ("/bin/sh", "-c", "echo started")

_WITHOUT = (
    'To run commands unconfined instead, with all your rights, set BWRAP_PATH=false, or sandbox = "off" under '
    "[plugins.exec] in ~/.config/scouthost/plugins.toml."
)
_INSTALL_COMMANDS = {
    "apt": "sudo apt install bubblewrap",
    "dnf": "sudo dnf install bubblewrap",
    "pacman": "sudo pacman -S bubblewrap",
    "zypper": "sudo zypper install bubblewrap",
    "apk": "sudo apk add bubblewrap",
}
_KERNEL_SWITCHES = (
    (
        "kernel.apparmor_restrict_unprivileged_userns",
        "1",
        "AppArmor restricts user namespaces, as on Ubuntu 24.04. Give bwrap a profile that allows `userns`, or run "
        "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`.",
    ),
    (
        "kernel.unprivileged_userns_clone",
        "0",
        "User namespaces are off. Run `sudo sysctl kernel.unprivileged_userns_clone=1`.",
    ),
    ("user.max_user_namespaces", "0", "User namespaces are off. Run `sudo sysctl user.max_user_namespaces=15000`."),
)
_GENERAL_CURE = (
    "It needs user namespaces. On Ubuntu 24.04 AppArmor restricts them (sysctl "
    "kernel.apparmor_restrict_unprivileged_userns); a container must allow them, and the mounting of /proc."
)


class Choice(NamedTuple):
    """The bubblewrap program, or else a warning that says why commands run without it."""

    program: str | None
    warning: str | None = None


def choose(host: Host) -> Choice:
    """Raise a `TaskError` unless there is a bubblewrap, or the person has chosen to do without."""
    if not (settings := host.settings("exec")):
        raise TaskError("Commands need the plugin exec, which the settings turn off. Remove its `enabled = false`.")
    named = settings["bwrap_path"]
    if settings["sandbox"] == "off":
        reason = 'the settings say sandbox = "off"'
    elif named.lower() in ("false", "none"):
        reason = f"BWRAP_PATH (or the setting bwrap_path) is {named}"
    elif named:
        if program := shutil.which(os.path.expanduser(named)):
            return Choice(os.path.abspath(program))
        raise TaskError(f"BWRAP_PATH (or the setting bwrap_path) is {named}, which is no program. Mend it. {_WITHOUT}")
    elif program := trusted_program(host, "bwrap"):
        return Choice(program)
    elif program := shutil.which("bwrap"):
        raise TaskError(f"{program} lies where commands can change it. If you trust it, name it in BWRAP_PATH.")
    else:
        raise TaskError(f"No command can run, because there is no sandbox: {_why_absent()} {_WITHOUT}")
    if settings["sandbox"] == "required":
        raise TaskError(f'The settings say sandbox = "required", but {reason}. Change one of the two.')
    return Choice(None, f"Commands run unconfined, with no sandbox, because {reason}.")


def _why_absent() -> str:
    if sys.platform != "linux":
        return "bubblewrap exists only for Linux."
    commands = (command for manager, command in _INSTALL_COMMANDS.items() if shutil.which(manager))
    return f"bubblewrap is not installed. Install it, as with `{next(commands, _INSTALL_COMMANDS['apt'])}`."


def version_of(program: str, host: Host) -> tuple[int, ...] | None:
    process = Process([program, "--version"], cwd=host.root, env={})
    process.wait(10)
    found = re.search(r"bubblewrap (\d+)\.(\d+)\.(\d+)", process.stdout.text())
    return tuple(map(int, found.groups())) if found else None


def trusted_program(host: Host, name: str) -> str | None:
    """A program to run outside the sandbox, so never one that a command could have put on PATH."""
    writable = [str(folder) for folder in host.access.writable]
    for folder in filter(os.path.isabs, os.get_exec_path()):
        if os.access(program := f"{folder}/{name}", os.X_OK) and os.path.isfile(program):
            is_plantable = any(is_within(path, *writable) for path in (program, os.path.realpath(program)))
            if not is_plantable or folder in ("/usr/bin", "/bin"):
                return program
    return None


def try_out(command: Sequence[str], host: Host, env: Mapping[str, str]) -> None:
    """Run a command line that ends in `TRIAL`. That bubblewrap is installed does not mean that it can start."""
    process = Process(command, cwd=host.root, env=env)
    status = process.wait(60, cancel=host.caller.cancel).exit_status
    if process.stdout.text() != "started\n":
        raise cannot_start(command[0], status, process.stderr.text())


def cannot_start(program: str, exit_status: int, stderr: str) -> TaskError:
    cause = stderr.strip()[:1000] or f"it exited with status {exit_status} and no message"
    if "execvp" in cause:
        cure = "The program, or its interpreter, is not in the sandbox: grant its folder with --allow-read."
    elif any(words in cause for words in ("source path", "Can't mkdir", "Can't create", "Can't chdir")):
        cure = "Check that path and its permissions; `sandbox_paths` lists the mounts."
    else:
        cures = (cure for name, value, cure in _KERNEL_SWITCHES if _kernel_switch(name) == value)
        cure = next(cures, _GENERAL_CURE)
    return TaskError(f"The sandbox ({program}) could not start, so nothing ran: {cause}\n{cure} {_WITHOUT}")


def _kernel_switch(name: str) -> str:
    return read_pointer(f"/proc/sys/{name.replace('.', '/')}").strip()
