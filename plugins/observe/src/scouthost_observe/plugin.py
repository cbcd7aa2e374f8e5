"""The plugin's hooks. The tracer loads on first use."""

import sys
from typing import TYPE_CHECKING

from scouthost import Check, Listener, Tracer, hookimpl

if TYPE_CHECKING:
    from scouthost import Host

_TRIAL = "from scouthost_observe.tracer import try_tracing; try_tracing()"


@hookimpl
def scouthost_tracers() -> list[Tracer]:
    def start(listener: Listener) -> bool:
        from scouthost_observe.tracer import start_tracing

        return start_tracing(listener)

    return [Tracer("ptrace", start)]


@hookimpl
def scouthost_checks(host: "Host") -> list[Check]:
    from scouthost import Process

    trial = Process([sys.executable, "-P", "-c", _TRIAL], cwd=host.root)
    if trial.wait(timeout=30).exit_status == 0:
        return [Check("ok", "Jobs are traced, so each replays while what it read stays the same")]
    return [
        Check(
            "warning",
            "Jobs cannot be traced here, so one that uses a compiled library or starts a program is recomputed after "
            "any change in the project. Tracing needs Linux 5.3 on x86-64 or aarch64, with ptrace allowed.",
        )
    ]
