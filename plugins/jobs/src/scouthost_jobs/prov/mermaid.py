"""A graph as a Mermaid flowchart."""

import re
from collections.abc import Iterator

from scouthost_jobs.prov.graph import Graph
from scouthost_jobs.prov.plain import cut_note, inputs_line
from scouthost_jobs.text import one_line

# Past these, Mermaid draws only an error, unless the page that shows it has raised them.
MOST_CHARACTERS = 50_000
MOST_LINKS = 500

_SHAPES = {"job": '["{}"]', "record": '(["{}"])', "file": '[/"{}"/]'}
_TROUBLED = ("error", "aborted", "missing", "gone", "changed")
# Where a label would still start a statement, a link, a list, an icon, a formula or an escape, although it is quoted.
_STILL_SYNTAX = re.compile(r"(?<=direction)|(?<=www)|(?<=[:@$\\])|(?<=\d)(?=[.)]( |$))")
_WORD_JOINER = "\u2060"


def as_mermaid(graph: Graph) -> Iterator[str]:
    keys = {name: f"n{number}" for number, name in enumerate(graph)}
    yield "flowchart LR"
    for name, item in graph.items():
        lines = filter(None, (one_line(item.title, 80), inputs_line(item, 60), item.summary, cut_note(item)))
        shape = _SHAPES[item.kind].format("<br>".join(map(_quoted, lines)))
        yield f"    {keys[name]}{shape}{':::troubled' if item.status in _TROUBLED else ''}"
    for name, item in graph.items():
        yield from (f'    {keys[name]} -->|"{_quoted(link.label)}"| {keys[link.target]}' for link in item.links)
    yield "    classDef troubled stroke:#c33,stroke-width:2px"


def _quoted(text: str) -> str:
    """Mermaid reads HTML, Markdown and its own syntax in a label. Entities stop most of that, but not all."""
    text = _STILL_SYNTAX.sub(_WORD_JOINER, text)
    return "".join(each if each.isalnum() or each in " .,=/" else f"#{ord(each)};" for each in text)
