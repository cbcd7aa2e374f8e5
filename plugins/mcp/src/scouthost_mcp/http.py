"""Serving over streamable HTTP, to whoever holds the token and is not a page from another machine."""

import ipaddress
import re
import secrets
import socket
import sys

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from scouthost import Host, ParameterError
from scouthost_mcp.address import bracketed, url_of
from scouthost_mcp.server import ToolServer

MAX_REQUEST = 32 * 1024 * 1024


def serve_http(host: Host, server: ToolServer, address: str, port: int, token: str | None) -> None:
    try:
        listener = socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    except OSError as error:
        raise ParameterError(f"Cannot listen on {address}:{port}: {error.strerror}. Change --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    bound, port = listener.getsockname()[:2]
    is_local = ipaddress.ip_address(bound).is_loopback
    names = ["127.0.0.1", "localhost", "[::1]", bracketed(address)]
    hosts = [*names, *(f"{name}:*" for name in names)]  # a browser leaves out the usual port
    origins = [f"{scheme}://{name}" for scheme in ("http", "https") for name in hosts]
    # On a public address the names under which clients reach it are not known.
    security = TransportSecuritySettings(validate_host=is_local, allowed_hosts=hosts, allowed_origins=origins)
    app = server.streamable_http_app(transport_security=security, max_request_body_size=MAX_REQUEST)
    if not is_local:
        host.caller.observer.warning(
            "This address is reachable from other machines, without TLS. Put a proxy in front."
        )
    secret = token or secrets.token_urlsafe(32)
    print(f"Serving {url_of(address, port)}" + ("" if token else f" with the bearer token {secret}"), file=sys.stderr)
    # A browser asks without the token whether its page may connect, so that is answered before the token is checked.
    for_pages = CORSMiddleware(
        _RequireToken(app, secret),
        allow_origin_regex=rf"https?://({'|'.join(map(re.escape, names))})(:\d+)?",
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["*"],
        expose_headers=["Mcp-Session-Id"],
    )
    config = uvicorn.Config(for_pages, log_level="warning", timeout_graceful_shutdown=1)
    try:
        uvicorn.Server(config).run([listener])
    finally:
        server.close()


class _RequireToken:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not secrets.compare_digest(given.encode("latin-1"), self._token):
                advice = "Send the header `Authorization: Bearer <token>`, with the token that the server was given."
                await PlainTextResponse(advice, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
                return
        await self._app(scope, receive, send)
