"""What every request passes through: the checks of token, `Host` and `Origin`, and the headers that confine a page."""

from __future__ import annotations

import secrets
from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # With no referrer at all, a browser would send our own forms with the origin `null`.
    "Referrer-Policy": "same-origin",
    # To a browser, another port of this machine is the same site, and its pages' requests carry our cookie.
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """Lets through the requests of whoever has the token, unless a page from elsewhere made them."""

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app = app
        self._token = token
        self._tickets: set[str] = set()
        # Cookies are shared among a host's ports, and two projects may be served at once.
        self._cookie = f"scouthost-{port}"
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    def issue_ticket(self) -> str:
        """Return a stand-in for the token that works once."""
        ticket = secrets.token_urlsafe(32)
        self._tickets.add(ticket)
        return ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_confined(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        own_answer = None if scope["type"] == "lifespan" else self._answer(Request(scope))
        await (own_answer or self._app)(scope, receive, send_confined)

    def _answer(self, request: Request) -> Response | None:
        """Return a refusal, or the answer that sets the cookie; None if the request may go on."""
        host = request.headers.get("host", "")
        if host not in self._hosts:
            return PlainTextResponse("Use the address that `scouthost web` printed, with its host and port.", 403)
        is_reading = request.method in ("GET", "HEAD")
        is_from_elsewhere = request.headers.get("sec-fetch-site") in ("same-site", "cross-site")
        if request.headers.get("origin", f"http://{host}") != f"http://{host}" or (
            is_from_elsewhere and not is_reading
        ):
            return PlainTextResponse("This request came from another page. Use scouthost's own.", 403)
        given = request.query_params.get("token", "")
        if is_reading and (self._is_token(given) or given in self._tickets):
            self._tickets.discard(given)
            return self._let_in(request)
        if not self._is_token(request.cookies.get(self._cookie, "")):
            return PlainTextResponse("Open the address that `scouthost web` printed. It has the token.", 401)
        return None

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), self._token.encode())

    def _let_in(self, request: Request) -> Response:
        """Turn the token into a cookie, and take it out of the address bar."""
        path = "/" + request.scope["raw_path"].decode("latin-1").lstrip("/\\")
        query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
        response = RedirectResponse(f"{path}?{query}" if query else path, 303)
        response.set_cookie(self._cookie, self._token, httponly=True, samesite="lax")
        return response
