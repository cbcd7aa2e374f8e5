"""A worker's forks, each of which serves one session."""

from __future__ import annotations

import atexit
import gc
import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from scouthost.projects.protocol import FORK, end_process_groups, receive_session, send_line


class Forks:
    """Made when a worker is first asked for a fork, and so after the project has loaded.

    Args:
        prepare: Called in each new fork, before it has a session.
        converse: Serves a session in a fork, given its socket and its standard streams.
        allow_daemons: Whether the processes that a job started may outlive it.

    Attributes:
        wakeup: A descriptor that becomes readable when a fork may have ended.
        busy: The socket of each fork's session, on which its caller will be told of its end.
    """

    def __init__(
        self,
        prepare: Callable[[], None],
        converse: Callable[[socket.socket, list[int]], None],
        allow_daemons: bool,
    ) -> None:
        self.wakeup, self._wakeup_writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self.busy: dict[int, socket.socket] = {}
        self._prepare = prepare
        self._converse = converse
        self._allow_daemons = allow_daemons
        self._spare: tuple[int, socket.socket] | None = None
        self._has_served = False

        signal.set_wakeup_fd(self._wakeup_writer, warn_on_full_buffer=False)
        # Python writes to that descriptor only for a signal that has a handler.
        self._projects_handler: Any = signal.signal(signal.SIGCHLD, lambda *_: None)
        gc.freeze()  # a collection in a fork would otherwise copy every page

    def serve(self, connection: socket.socket, streams: list[int]) -> None:
        """Hand a session to a fork. From the second on, the next fork is made meanwhile, since forking takes time."""
        descriptors = [connection.fileno(), *streams]
        pid, channel = self._spare or self._fork(closing=descriptors)
        with channel, suppress(OSError):  # if it has been killed, the caller hears that it has ended
            socket.send_fds(channel, [FORK], descriptors)
        for descriptor in streams:
            os.close(descriptor)
        self.busy[pid] = connection
        self.reap()

        self._spare = self._fork(closing=[]) if self._has_served else None
        self._has_served = True

    def reap(self) -> bool:
        """Tell the callers of the forks that have ended, and return whether all of them have."""
        for pid in list(self.busy):
            has_ended, status = os.waitpid(pid, os.WNOHANG)
            if not has_ended:
                continue
            with self.busy.pop(pid) as connection:
                connection.settimeout(1)  # a caller that has stopped reading must not stop the worker
                send_line(connection, ["ended", os.waitstatus_to_exitcode(status)])
            if not self._allow_daemons:
                with suppress(OSError):
                    os.killpg(pid, signal.SIGKILL)
        return not self.busy

    def end(self) -> None:
        end_process_groups({pid: pid for pid in self.busy}, self.reap)

    def _fork(self, closing: list[int]) -> tuple[int, socket.socket]:
        """Return a new fork and the socket on which it waits for its one session. It ends if that is closed."""
        channel, its_end = socket.socketpair()
        if pid := os.fork():
            its_end.close()
            return pid, channel

        try:
            self._become_fork([channel.detach(), *closing])
            with its_end:
                _, connection, streams = receive_session(its_end)
            self._converse(connection, streams)
        finally:
            os._exit(0)  # it must never return into the worker's loop

    def _become_fork(self, closing: list[int]) -> None:
        """Shed what belongs to the worker: its process group, its signals, its descriptors and its exit handlers."""
        os.setpgid(0, 0)
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, self._projects_handler or signal.SIG_DFL)
        for connection in self.busy.values():
            connection.close()
        for descriptor in (self.wakeup, self._wakeup_writer, *closing):
            os.close(descriptor)
        atexit._clear()
        self._prepare()
