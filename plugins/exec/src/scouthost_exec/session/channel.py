"""The caller's end of the socket to a kernel. Any code in the session can write to it, so nothing is trusted."""

from __future__ import annotations

import json
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from scouthost import Cancelled
from scouthost_exec.hooks import SessionExtension

_LONGEST_MESSAGE = 64 << 20
_MOST_ASKED = 128


class Channel:
    """Passes code to the kernel, and what the kernel asks on to the extensions.

    Attributes:
        socket: To wait on, before `receive`.
        kernels_end: For the kernel to inherit.
        was_asked: Whether any code has used an extension.
    """

    def __init__(self, extensions: Sequence[SessionExtension]) -> None:
        self.socket, self.kernels_end = socket.socketpair()
        self.was_asked = False
        self._extensions = extensions
        self._buffer = bytearray()
        self._asked: dict[int, threading.Event] = {}
        # A kernel that is busy reads nothing, which must hold up no caller.
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        threading.Thread(target=self._deliver, daemon=True).start()
        sources = [{name: file.read_text("utf-8") for name, file in each.modules.items()} for each in extensions]
        self.send(extensions=sources)

    def send(self, **message: Any) -> None:
        self._outbox.put(json.dumps(message).encode() + b"\n")

    def hang_up(self) -> None:
        """Tell the kernel to exit."""
        self._outbox.put(b"")

    def receive(self) -> Iterator[dict[str, Any]]:
        """Read what has come, and yield each `done`. It raises `EOFError` if the kernel has gone or talks nonsense."""
        try:
            chunk = self.socket.recv(1 << 20)
            self._buffer += chunk
            if not chunk or len(self._buffer) > _LONGEST_MESSAGE:
                raise EOFError
            if b"\n" not in chunk:
                return
            *lines, self._buffer = self._buffer.split(b"\n")
            for line in lines:
                match json.loads(line):
                    case {"done": dict(reply)}:
                        yield reply
                    case {"ask": int(number), "extension": int(position), "text": str(text)}:
                        self._begin_answer(number, self._extensions[position], text)
                    case {"ready": True}:  # so far only the extensions themselves have asked
                        self.was_asked = False
                    case {"cancel": int(number)} if cancel := self._asked.get(number):
                        cancel.set()
        except (OSError, ValueError, IndexError, RecursionError):
            raise EOFError from None

    def close(self) -> None:
        self.hang_up()
        self.socket.close()
        self.kernels_end.close()
        for cancel in list(self._asked.values()):
            cancel.set()
        for extension in self._extensions:
            extension.close()

    def _begin_answer(self, number: int, extension: SessionExtension, text: str) -> None:
        self.was_asked = True
        if len(self._asked) >= _MOST_ASKED or number in self._asked:
            self.send(answer=number, fault=f"{_MOST_ASKED} calls are waiting already. Let some end first.")
            return
        self._asked[number] = threading.Event()
        threading.Thread(target=self._answer, args=(number, extension, text), daemon=True).start()

    def _answer(self, number: int, extension: SessionExtension, text: str) -> None:
        try:
            self.send(answer=number, text=extension.answer(text, self._asked[number]))
        except (Exception, Cancelled) as error:
            self.send(answer=number, fault=f"{type(error).__name__}: {error}")
        finally:
            del self._asked[number]

    def _deliver(self) -> None:
        with suppress(OSError):
            while line := self._outbox.get():
                self.socket.sendall(line)
            self.socket.shutdown(socket.SHUT_WR)
