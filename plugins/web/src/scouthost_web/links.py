"""The address of each thing that the site shows."""

from urllib.parse import quote, urlencode

CLAIM_PREFIX = "cortex:artifacts/"


def page(route: str, /, **query: object) -> str:
    """Return a route with a query, leaving out the values that are empty."""
    given = {name: value for name, value in query.items() if value not in (None, "")}
    route = quote(route, errors="surrogateescape")
    return f"{route}?{urlencode(given, safe='/', errors='surrogateescape')}" if given else route


def claim(name: str, **query: object) -> str:
    return page(f"/claims/{name.removeprefix(CLAIM_PREFIX)}", **query)


def job(id: str, **query: object) -> str:
    return page(f"/jobs/{id}", **query)


def task(workflow: str, name: str, **query: object) -> str:
    return page(f"/tasks/{workflow}/{name}", **query)


# A file's path goes in the query, since it may be absolute, and a browser would resolve the dots in a route.
def file(path: str) -> str:
    return page("/file", path=path)


def raw(path: str) -> str:
    return page("/raw", path=path)


def conversation(path: str) -> str:
    return page("/conversation", path=path)
