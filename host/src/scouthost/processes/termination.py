"""How a process of ours answers TERM."""

import os
import signal

from scouthost.base.errors import Cancelled


def cancel_on_term(*, once: bool = False) -> None:
    """Raise `Cancelled` on the main thread, so that jobs are recorded as aborted; with `once`, only at the first."""
    owner = os.getpid()

    def handle(*_: object) -> None:
        if os.getpid() != owner:  # a task's pool ends its forked children so, and they should just die
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)
        if once:
            signal.signal(signal.SIGTERM, lambda *_: None)
        raise Cancelled

    signal.signal(signal.SIGTERM, handle)
