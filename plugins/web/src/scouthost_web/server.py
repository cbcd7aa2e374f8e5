"""Joining the pages into one application, and serving it on loopback."""

from __future__ import annotations

import gc
import importlib
import secrets
import socket
import threading
import webbrowser
from contextlib import suppress

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from scouthost import Host, ParameterError
from scouthost_web.guard import Guard
from scouthost_web.site import Site
from scouthost_web.visit import Visit

_ADDRESS = "127.0.0.1"
_USUAL_PORT = 8766


def serve(host: Host, port: int | None, opens: bool) -> None:
    """Print the address, and answer requests until the process is told to stop."""
    # The indexes hold many objects and no cycles, and each full collection would stall a page to walk through them.
    gc.set_threshold(50_000, 20, 100)
    listener = _listen(port)
    port = listener.getsockname()[1]
    site, token = Site(host), secrets.token_urlsafe(32)
    guard = Guard(_application(site), port, token)
    print(f"http://{_ADDRESS}:{port}/?token={token}", flush=True)
    site.warm_up()
    if opens:
        # Other users of this machine can read a browser's command line, so the token there works only once.
        address = f"http://{_ADDRESS}:{port}/?token={guard.issue_ticket()}"
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    config = uvicorn.Config(guard, log_level="warning", proxy_headers=False, ws="none", timeout_graceful_shutdown=1)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((_ADDRESS, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise ParameterError(f"Cannot listen on port {port}: {error.strerror}. Give another --port, or 0.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _application(site: Site) -> Starlette:
    routes: list[BaseRoute] = [Mount("/static", StaticFiles(packages=[("scouthost_web", "static")]))]
    # A section's module imports the plugin that it shows, so it is loaded only if that is there.
    for name in ("home", "files", "runs", *site.sections):
        routes += importlib.import_module(f"scouthost_web.pages.{name}").ROUTES
    app = Starlette(routes=routes, exception_handlers={HTTPException: _no_page}, lifespan=lambda _: site.lifetime())
    app.state.site = site
    return app


def _no_page(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if error.status_code == 404:
        message = "There is no such page. A section appears only if its plugin is installed."
    else:
        message = f"{error.detail}. Go back, and use the page's own links and buttons."
    return Visit(request).refuse(message, error.status_code)
