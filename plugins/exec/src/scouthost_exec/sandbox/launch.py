"""A sandbox that is ready for one launch: its folders, its environment and its command line."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from scouthost import make_ignored_folder
from scouthost_exec.sandbox import bubblewrap, environment
from scouthost_exec.sandbox.baselines import running_baselines
from scouthost_exec.sandbox.git_settings import carried_settings
from scouthost_exec.sandbox.grants import CACHE, Grant, Grants, cache_folder, gather
from scouthost_exec.sandbox.localhost import Localhost
from scouthost_exec.sandbox.paths import is_redirectable
from scouthost_exec.sandbox.plan import Mode, Plan
from scouthost_exec.sandbox.scratch import prepare_scratch
from scouthost_exec.sandbox.set_aside import Unmounted
from scouthost_exec.sandbox.toolchains import Tool

if TYPE_CHECKING:
    from scouthost import Host


class Sandbox:
    """Where the person chose to have no sandbox, it gives the plain command and a warning.

    Args:
        host: Gives the policy and the settings.
        variables: To add to the environment.
        tools: More to show read-only.
        own: The job's own paths.
        network: Share the network, whatever the policy says.

    Attributes:
        program: bubblewrap, or None.
        warning: Why there is no sandbox; or, after `finish`, what was set aside.
        env: The environment to start the command line with.
        localhost: The one that the project's commands share. Without it the command has its own, or the network.
        grants: What the plan was made from; None without a sandbox, as `plan` is.
    """

    def __init__(
        self,
        host: Host,
        *,
        variables: Mapping[str, str],
        tools: Iterable[Tool] = (),
        own: Iterable[tuple[str, Mode]] = (),
        network: bool = False,
    ) -> None:
        self.host = host
        self.network = network or host.access.network
        self.program, self.warning = bubblewrap.choose(host)
        self.grants: Grants | None = None
        self.plan: Plan | None = None
        self.localhost: Localhost | None = None
        self._unmounted: Unmounted | None = None
        self.env = environment.inherited(self.network or not self.program)
        if self.program:
            self._prepare(tools, own)
        else:
            self.env |= environment.passed(["TMPDIR", "DISPLAY", "XAUTHORITY", "XDG_*", "GIT_CONFIG_GLOBAL"])
        self.env |= environment.passed(host.settings("exec")["pass_env"])
        # Afterwards, since a pattern such as `*` would bring back the PATH that lacks the project's .venv.
        self.env |= environment.of_project(host.root) | dict(variables)
        # The dynamic loader would apply these to bubblewrap itself, outside the sandbox.
        loader = [name for name in self.env if self.program and name.startswith("LD_")]
        self._set_inside = {name: self.env.pop(name) for name in loader}

    @property
    def wrappers(self) -> int:
        """How many programs of the command line run before the command itself."""
        return bool(self.localhost) + bool(self.program)

    def share_localhost(self) -> bool:
        """Let later commands reach this one's servers. Call it before `command`. It returns False if they cannot."""
        if not self.program or not self.grants or self.network:
            return True
        self.localhost = self.localhost or Localhost.join_or_make(self.host, self.grants.cache, self.program)
        return self.localhost is not None

    def command(self, command: Sequence[str], cwd: Path, status_fd: int | None = None) -> list[str]:
        """The whole command line. bubblewrap reports an `exit-code` to `status_fd` only if the command started."""
        if not self.program or not self.plan:
            return list(command)
        line = [*(self.localhost.entry if self.localhost else ()), self.program, *bubblewrap.ISOLATION]
        line += self.plan.arguments()
        if self.network or self.localhost:
            line.append("--share-net")
        for name, value in self._set_inside.items():
            line += ["--setenv", name, value]
        if status_fd is not None:
            line += ["--json-status-fd", str(status_fd)]
        return [*line, "--chdir", str(cwd), "--", *command]

    def try_out(self) -> None:
        """Launch it once, and raise a `TaskError` with the cause and the cure if it does not start."""
        if self.program:
            bubblewrap.try_out(self.command(bubblewrap.TRIAL, self.host.root), self.host, self.env)

    def set_aside(self) -> str | None:
        """Set aside what the command has so far written where it may not, and return a warning that says so."""
        return self._unmounted.set_aside() if self._unmounted else None

    def acquit(self) -> None:
        """Set nothing more aside, since the command is known to have changed nothing."""
        if self._unmounted:
            self._unmounted.close()
            self._unmounted = None

    def finish(self) -> str | None:
        """Set aside what the ended command wrote where it may not, and return the warning for its result, if any."""
        if self.localhost:
            self.localhost.release()
        if self._unmounted:
            try:
                self.warning = self._unmounted.set_aside()
            finally:
                self.acquit()
        return self.warning

    def _prepare(self, tools: Iterable[Tool], own: Iterable[tuple[str, Mode]]) -> None:
        host = self.host
        running = running_baselines(cache_folder(str(host.root)))
        grants = gather(host, self.network, tools)
        make_ignored_folder(Path(os.path.realpath(host.root / CACHE)))
        for folder in (grants.cache, *grants.state):
            if not os.path.lexists(folder):
                os.makedirs(folder, exist_ok=True)
        prepare_scratch(host.access)
        self.env |= environment.CACHES
        if git := bubblewrap.trusted_program(host, "git"):
            carried = carried_settings(git, host.root, Path(grants.cache), host.access.git)
            self.env |= carried.variables
            grants.tools.append(Grant.of(carried.configuration, "git"))
            for file in carried.files:
                if not is_redirectable(str(file), *(each.real for each in grants.writable)):
                    grants.tools.append(Grant.of(file, "git"))
        self.grants, self.plan = grants, Plan(grants, own)
        self._unmounted = Unmounted(host.access, grants, self.plan, running)
        self.localhost = None if self.network else Localhost.join(host, grants.cache)
        for path in self.plan.scratch_mount_points():
            _clear_mount_point(f"{grants.scratch}/{os.path.basename(path)}", os.path.isdir(path))


def _clear_mount_point(point: str, for_folder: bool) -> None:
    """Move aside what an earlier command left in the scratch folder under the name of a mount."""
    if os.path.islink(point) or (os.path.exists(point) and os.path.isdir(point) != for_folder):
        os.rename(point, f"{point}.moved-{os.urandom(4).hex()}")
