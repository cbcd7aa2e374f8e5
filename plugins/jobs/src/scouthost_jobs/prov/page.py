"""A graph as one HTML page, which has no script and fetches nothing."""

import os
from importlib.resources import files

import jinja2

from scouthost.cli import local_time
from scouthost_jobs.prov.graph import Graph, Item
from scouthost_jobs.prov.layout import place
from scouthost_jobs.prov.plain import inputs_line
from scouthost_jobs.text import one_line
from scouthost_secrets import Secrets

_MOST_TEXT = 20_000
# Read this much more of a log than is shown, so that a secret which straddles the cut is still recognised.
_MARGIN = 100_000


def as_html(graph: Graph, secrets: Secrets) -> str:
    """Return the page of a graph that is `without_secrets`. Errors, warnings and logs lose theirs here."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "one_line": one_line,
        "local_time": local_time,
        "inputs_line": inputs_line,
        "log": lambda item: _log(item, secrets),
        "redacted": secrets.redact,
        "shortened": _shortened,
    }
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    keys = {name: f"n{number}" for number, name in enumerate(graph)}
    return template.render(graph=graph, first=next(iter(graph.values())), keys=keys, places=place(graph))


def _log(item: Item, secrets: Secrets) -> str:
    """Its end, where a failure shows."""
    if item.record is None:
        return ""
    try:
        with item.record.log.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _MOST_TEXT - _MARGIN))
            text = secrets.redact(file.read(_MOST_TEXT + _MARGIN).decode(errors="replace"))
    except FileNotFoundError:
        return _shortened(secrets.redact("\n".join(item.record.details.messages)))
    return text if len(text) <= _MOST_TEXT else f"... {text[-_MOST_TEXT:]}"


def _shortened(text: str) -> str:
    return text if len(text) <= _MOST_TEXT else f"{text[:_MOST_TEXT]} ... ({len(text):,} characters in all)"
