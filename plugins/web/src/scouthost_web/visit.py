"""One request, and the ways to answer it."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from scouthost import AccessDenied, Host, ParameterError, ScouthostError
from scouthost_web import links
from scouthost_web.site import Site

T = TypeVar("T")

_LARGEST_FORM = 32 * 1024 * 1024


class NotFound(ParameterError):
    """The address names something that is not there."""


class Page(NamedTuple, Generic[T]):
    """A stretch of a list.

    Attributes:
        number: Counted from 1.
        size: How many items a full page has.
        total: How many the list has.
    """

    items: Sequence[T]
    number: int
    size: int
    total: int

    @property
    def last(self) -> int:
        return max(-(-self.total // self.size), 1)


class Visit:
    """A request for a page.

    Attributes:
        route: The parts of its path, by name.
        query: The values in its address.
        form: The values that it posts.
    """

    def __init__(self, request: Request, body: bytes = b"") -> None:
        self.site: Site = request.app.state.site
        self.host: Host = self.site.host
        self.path: str = request.scope["path"]
        self.is_post = request.method == "POST"
        self.route = request.path_params
        self.query = _fields(request.scope["query_string"])
        self.form = _fields(body)

    def number(self, name: str, default: int) -> int:
        """Return a whole number from the query."""
        text = self.query.get(name) or str(default)
        if not (text.isdecimal() and len(text) < 19):
            raise ParameterError(f"{name} must be a whole number, not {text[:50]!r}.")
        return int(text)

    def page_of(self, items: Sequence[T], size: int, default: int = 1) -> Page[T]:
        """Return the page that the query asks for, or the nearest one that there is."""
        page: Page[T] = Page((), 1, size, len(items))
        number = min(max(self.number("page", default), 1), page.last)
        return page._replace(items=items[(number - 1) * size : number * size], number=number)

    def here(self, **changes: object) -> str:
        """Return this page's address, with some values of its query changed."""
        return links.page(self.path, **{**self.query, "notice": None, **changes})

    def render(self, template: str, status: int = 200, /, **values: Any) -> Response:
        notices = self.site.notices.pop(self.query.get("notice", ""), [])
        page = self.site.templates.get_template(f"{template}.html")
        text = page.render(visit=self, site=self.site, notices=notices, **values)
        # A file's name need not be UTF-8.
        return HTMLResponse(text.encode(errors="backslashreplace"), status)

    def refuse(self, message: object, status: int) -> Response:
        return self.render("error", status, message=message, status=status)

    def go_to(self, address: str, *notices: str) -> Response:
        """Send the browser on to a page, which shows the notices once."""
        if notices:
            key = secrets.token_hex(6)
            self.site.notices[key] = list(notices)
            address += f"{'&' if '?' in address else '?'}notice={key}"
        return RedirectResponse(address, 303)


def route(path: str, answer: Callable[[Visit], Response], method: str = "GET") -> Route:
    """Return the route of a page or of an action. It is answered on a thread, since the host blocks."""

    async def endpoint(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > _LARGEST_FORM:
                return Visit(request).refuse("The form is over 32 MiB. Put its text in a file, and name that.", 413)
        return await run_in_threadpool(_answered, answer, Visit(request, bytes(body)))

    return Route(path, endpoint, methods=[method])


def status_of(error: BaseException) -> int:
    for kind, status in ((NotFound, 404), (AccessDenied, 403), (ParameterError, 400)):
        if isinstance(error, kind):
            return status
    return 500


def _answered(answer: Callable[[Visit], Response], visit: Visit) -> Response:
    try:
        return answer(visit)
    except (ScouthostError, OSError) as error:
        return visit.refuse(error, status_of(error))


def _fields(encoded: bytes) -> dict[str, str]:
    text = encoded.decode(errors="surrogateescape")
    return dict(parse_qsl(text, keep_blank_values=True, errors="surrogateescape"))
