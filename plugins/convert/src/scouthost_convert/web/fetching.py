"""The one way to fetch a URL, within limits of time, size and redirects."""

import re
import socket
import threading
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, BinaryIO, NamedTuple

import httpx2

from scouthost import AccessDenied, Cancelled, Context, ParameterError, TaskError
from scouthost_convert.web import addresses, credentials, replies

_MOST_REDIRECTS = 10
_CONNECT_SECONDS = 20
_MOST_RETRIES = 3
_LONGEST_WAIT_SECONDS = 60


class Limits(NamedTuple):
    """With each limit goes what to do about a URL that passes it."""

    seconds: float
    if_slow: str
    megabytes: float
    if_large: str


class Fetched(NamedTuple):
    """`url` is where the redirects led, without its credentials."""

    url: str
    content_type: str


def parse_url(text: str) -> httpx2.URL:
    """Return the URL if it can be fetched. No error shows its credentials."""
    shown = credentials.quoted(text)
    try:
        url = httpx2.URL(text.strip())
        host = url.host
    except (httpx2.InvalidURL, ValueError) as error:
        # The library's error would quote a password that it took for the port.
        cause = "a password must have `/`, `?` and `#` percent-encoded" if "@" in text else error
        raise ParameterError(f"{shown} is not a valid URL: {cause}. Check its spelling.") from None
    if url.scheme not in ("http", "https") or not host:
        raise ParameterError(f"{shown} cannot be fetched. Give a URL that starts with http:// or https://.")
    if not 0 <= (url.port or 0) < 65536:
        raise ParameterError(f"{shown} is not a valid URL: there is no such port. Check its spelling.")
    return url


def fetch(context: Context, url: httpx2.URL, sink: BinaryIO, limits: Limits) -> Fetched:
    """Write the content of a URL to a sink."""
    context.host.check_network("Fetching a URL")
    headers = {"User-Agent": "scouthost", "Accept-Encoding": replies.accepted_codings(url)}
    if url.username or url.password:
        # As a header, they go to this origin alone, and the URLs that the client logs or returns are without them.
        headers["Authorization"] = "Basic " + b64encode(f"{url.username}:{url.password}".encode()).decode()
        url = url.copy_with(userinfo=b"")
    with _client(headers) as client, _guarded(context, url, limits) as guard:
        with closing(_follow(client, url, guard)) as response:
            _copy(context, response, replies.file_content(response, url), sink, limits)
        return Fetched(credentials.for_result(str(response.url)), response.headers.get("content-type", ""))


def _shown(url: httpx2.URL) -> str:
    return credentials.for_message(str(url))


def _client(headers: dict[str, str]) -> httpx2.Client:
    try:
        return httpx2.Client(timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS), headers=headers)
    except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
        # The error may quote a proxy's URL, with its credentials.
        cause = re.sub(r"://\S*@", "://", str(error)).rstrip(".")
        raise TaskError(
            f"the environment's network settings cannot be used: {cause}. "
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

    def wait(self, seconds: float) -> bool:
        """Wait, and tell whether to go on. A wait that is long, or would pass the deadline, is not begun."""
        if seconds > min(_LONGEST_WAIT_SECONDS, self._deadline - time.monotonic()):
            return False
        if self._cancel.wait(seconds):
            raise Cancelled
        return True

    def close(self) -> None:
        self._done.set()
        self._watcher.join()
        for connection in self._sockets:
            connection.close()

    def _watch(self) -> None:
        while not self._done.wait(0.05):
            self.is_late = time.monotonic() > self._deadline
            if self.is_late or self._cancel.is_set():
                for connection in self._sockets:
                    with suppress(OSError):
                        connection.shutdown(socket.SHUT_RDWR)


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
        raise TaskError(f"{_shown(url)} took over {limits.seconds:g} s. {limits.if_slow}")
    if failure:
        raise TaskError(
            f"{_shown(url)} could not be fetched: {str(failure).rstrip('.')}. Check the URL and the network."
        )


def _follow(client: httpx2.Client, url: httpx2.URL, guard: _Guard) -> httpx2.Response:
    request = client.build_request("GET", url, extensions={"trace": guard.trace})
    for _ in range(_MOST_REDIRECTS + 1):
        response = _send(client, request, guard)
        if replies.is_whole_file(response):
            return response
        response.close()
        if response.next_request is None:
            raise replies.refusal(response)
        request = response.next_request
    raise TaskError(f"{_shown(url)} redirects more than {_MOST_REDIRECTS} times. Give the address at which it ends.")


def _send(client: httpx2.Client, request: httpx2.Request, guard: _Guard) -> httpx2.Response:
    """Send a request, and send it again after each wait that the server asks for."""
    retries = 0
    while True:
        _check_host(parse_url(str(request.url)))
        response = client.send(request, stream=True)
        wait = replies.seconds_to_wait(response)
        if wait is None or retries == _MOST_RETRIES:
            return response
        response.close()
        if not guard.wait(wait):
            return response
        retries += 1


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
    too_large = ParameterError(f"{_shown(response.url)} is over {limits.megabytes:g} MB. {limits.if_large}")
    if total and total > limits.megabytes * 1e6:
        raise too_large
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > limits.megabytes * 1e6:
            raise too_large
        sink.write(chunk)
        context.progress(response.num_bytes_downloaded, total, "bytes")
