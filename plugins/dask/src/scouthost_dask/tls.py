"""TLS for the clusters that are started here, in which one dead connection cannot close the others.

From Python 3.13, a connection that breaks leaves its error in OpenSSL's queue, of which each thread has one. The next
healthy connection of that thread takes the error for its own. So a lost worker would cut the client off from the
scheduler. See https://github.com/python/cpython/issues/148594.
"""

# dask is only partly annotated.
# mypy: disable-error-code="no-untyped-call"

import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Security


class IsolatingSecurity(Security):
    """dask's keys and settings, with sockets that leave no error behind. `temporary()` makes one with fresh keys."""

    def get_connection_args(self, role: str) -> dict[str, Any]:
        return _with_our_sockets(super().get_connection_args(role))

    def get_listen_args(self, role: str) -> dict[str, Any]:
        return _with_our_sockets(super().get_listen_args(role))


def _with_our_sockets(arguments: dict[str, Any]) -> dict[str, Any]:
    arguments["ssl_context"].sslsocket_class = _Socket
    return arguments


class _Socket(ssl.SSLSocket):
    def do_handshake(self, *args: Any, **kwargs: Any) -> None:
        with _leaving_no_error():
            super().do_handshake(*args, **kwargs)

    def read(self, *args: Any, **kwargs: Any) -> Any:
        with _leaving_no_error():
            return super().read(*args, **kwargs)

    def send(self, *args: Any, **kwargs: Any) -> int:
        with _leaving_no_error():
            return super().send(*args, **kwargs)


@contextmanager
def _leaving_no_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not isinstance(error, ssl.SSLError):
            # Python has no call that empties the queue, but it does so whenever it raises an SSLError.
            with suppress(ssl.SSLError):
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("no such cipher")
        raise
