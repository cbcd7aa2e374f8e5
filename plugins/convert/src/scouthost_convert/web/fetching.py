"""The one way to fetch a URL, within limits of time, size and redirects."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, BinaryIO, NamedTuple

import httpx2

from scouthost import AccessDenied, Context, ParameterError, TaskError
from scouthost_convert.web import addresses

_MOST_REDIRECTS = 10
_CONNECT_SECONDS = 20


class Limits(NamedTuple):
    """With each limit goes what to do about a URL that passes it."""

    seconds: float
    if_slow: str
    megabytes: float
    if_large: str


class Fetched(NamedTuple):
    """`url` is where the redirects led."""

    url: str
    content_type: str


def parse_url(text: str) -> httpx2.URL:
    try:
        url = httpx2.URL(text.strip())
        host = url.host
    except (httpx2.InvalidURL, ValueError) as error:
        raise ParameterError(f"{text[:200]!r} is not a valid URL: {error}. Check its spelling.") from None
    if url.scheme not in ("http", "https") or not host:
        raise ParameterError(f"{text[:200]!r} cannot be fetched. Give a URL that starts with http:// or https://.")
    if not 0 <= (url.port or 0) < 65536:
        raise ParameterError(f"{text[:200]!r} is not a valid URL: there is no such port. Check its spelling.")
    return url


def fetch(context: Context, url: httpx2.URL, sink: BinaryIO, limits: Limits) -> Fetched:
    """Write the content of a URL to a sink."""
    if context.host.settings("convert")["require_allow_network"] and not context.host.access.network:
        raise AccessDenied(
            "URLs are not fetched, because plugins.convert.require_allow_network is set. "
            "Start scouthost with --allow-network to permit this."
        )
    # A server that compresses an archive for transport and one that mislabels it cannot be told apart.
    is_archive = url.path.endswith((".gz", ".tgz"))
    headers = {"User-Agent": "scouthost"} | ({"Accept-Encoding": "identity"} if is_archive else {})
    with _client(headers) as client, _guarded(context, url, limits) as guard:
        with closing(_follow(client, url, guard)) as response:
            _copy(context, response, response.iter_raw() if is_archive else response.iter_bytes(), sink, limits)
        return Fetched(str(response.url), response.headers.get("content-type", ""))


def _client(headers: dict[str, str]) -> httpx2.Client:
    try:
        return httpx2.Client(timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS), headers=headers)
    except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
        raise TaskError(
            f"the environment's network settings cannot be used: {str(error).rstrip('.')}. "
            "Check HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and SSL_CERT_FILE."
        ) from None


class _Guard:
    """Checks the address of each connection, and cuts all of them when time is up or the run is cancelled.

    A timeout for each read would not do: a server can send a byte now and then for ever.
    """

    def __init__(self, cancel: threading.Event, seconds: float) -> None:
        self.is_late = False
        self._cancel = cancel
        self._deadline = time.monotonic() + seconds
        self._sockets: list[socket.socket] = []
        self._done = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            stream = details["return_value"]
            # A duplicate, because TLS takes over the original.
            self._sockets.append(stream.get_extra_info("socket").dup())
            # A name may resolve differently the second time, so this is checked again before anything is sent.
            try:
                _check_address(self._sockets[-1].getpeername()[0])
            except AccessDenied:
                stream.close()
                raise

    def close(self) -> None:
        self._done.set()
        self._watcher.join()
        for each in self._sockets:
            each.close()

    def _watch(self) -> None:
        while not self._done.wait(0.05):
            self.is_late = time.monotonic() > self._deadline
            if self.is_late or self._cancel.is_set():
                for each in self._sockets:
                    with suppress(OSError):
                        each.shutdown(socket.SHUT_RDWR)


@contextmanager
def _guarded(context: Context, url: httpx2.URL, limits: Limits) -> Iterator[_Guard]:
    failure = None
    with closing(_Guard(context.cancel, limits.seconds)) as guard:
        try:
            yield guard
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            failure = error
    # Where a response has no stated length, a cut connection looks like its end.
    context.check_cancelled()
    if guard.is_late:
        raise TaskError(f"{url} took over {limits.seconds:g} s. {limits.if_slow}")
    if failure:
        raise TaskError(f"{url} could not be fetched: {str(failure).rstrip('.')}. Check the URL and the network.")


def _follow(client: httpx2.Client, url: httpx2.URL, guard: _Guard) -> httpx2.Response:
    request = client.build_request("GET", url, extensions={"trace": guard.trace})
    for _ in range(_MOST_REDIRECTS + 1):
        _check_host(parse_url(str(request.url)))
        response = client.send(request, stream=True)
        if response.is_success:
            return response
        response.close()
        if response.next_request is None:
            raise TaskError(f"{response.url} answered {response.status_code} {response.reason_phrase}. Check the URL.")
        request = response.next_request
    raise TaskError(f"{url} redirects more than {_MOST_REDIRECTS} times. Give the address at which it ends.")


def _check_host(url: httpx2.URL) -> None:
    try:
        found = socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    except socket.gaierror:
        return  # A proxy may know the name. Without one, the client reports this.
    for *_, address in found:
        _check_address(str(address[0]))


def _check_address(address: str) -> None:
    if addresses.is_forbidden(address):
        raise AccessDenied(
            f"The URL leads to {address}, a link-local or cloud metadata address. Those can hand out this machine's "
            "credentials, so they are never fetched."
        )


def _copy(context: Context, response: httpx2.Response, chunks: Iterator[bytes], sink: BinaryIO, limits: Limits) -> None:
    length = response.headers.get("content-length", "")
    total = int(length) if length.isdecimal() else None
    too_large = ParameterError(f"{response.url} is over {limits.megabytes:g} MB. {limits.if_large}")
    if total and total > limits.megabytes * 1e6:
        raise too_large
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > limits.megabytes * 1e6:
            raise too_large
        sink.write(chunk)
        context.progress(response.num_bytes_downloaded, total, "bytes")
