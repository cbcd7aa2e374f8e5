"""A graph as a tree of text, as Mermaid and as JSON."""

from collections.abc import Iterator
from typing import Any

from scouthost_jobs.prov.graph import Graph, Item
from scouthost_jobs.text import one_line

# Deeper levels start again at the margin, or a long chain would print little but spaces.
_DEEPEST_INDENT = 160
_MERMAID_SHAPES = {"job": '["{}"]', "record": '(["{}"])', "file": '[/"{}"/]'}
_TROUBLED = ("error", "aborted", "missing", "gone", "changed")


def as_tree(graph: Graph) -> Iterator[str]:
    """An item that several rest on is unfolded once."""
    stack, seen = [(next(iter(graph.values())), "", "")], set()
    while stack:
        item, lead, indent = stack.pop()
        if item.name in seen and item.links:
            yield f"{lead}{one_line(item.name)}  (as above)"
            continue
        seen.add(item.name)
        yield lead + "  ".join(filter(None, (one_line(item.name), item.summary, inputs_line(item), _cut(item))))
        indent = indent if len(indent) < _DEEPEST_INDENT else "... "
        for position, link in enumerate(reversed(item.links)):
            branch, below = ("├─ ", "│  ") if position else ("└─ ", "   ")
            stack.append((graph[link.target], f"{indent}{branch}{link.label}: ", indent + below))


def as_mermaid(graph: Graph) -> Iterator[str]:
    keys = {name: f"n{number}" for number, name in enumerate(graph)}
    yield "flowchart LR"
    for name, item in graph.items():
        lines = filter(None, (one_line(item.title, 80), inputs_line(item, 60), item.summary, _cut(item)))
        shape = _MERMAID_SHAPES[item.kind].format("<br>".join(map(_quoted, lines)))
        yield f"    {keys[name]}{shape}{':::troubled' if item.status in _TROUBLED else ''}"
    for name, item in graph.items():
        yield from (f'    {keys[name]} -->|"{_quoted(link.label)}"| {keys[link.target]}' for link in item.links)
    yield "    classDef troubled stroke:#c33,stroke-width:2px"


def as_json(graph: Graph) -> list[dict[str, Any]]:
    return [
        {
            "name": item.name,
            "kind": item.kind,
            "status": item.status or None,
            "seconds": item.seconds,
            "inputs": item.inputs,
            "links": [link._asdict() for link in item.links],
            "left_out": item.left_out,
        }
        for item in graph.values()
    ]


def inputs_line(item: Item, limit: int = 100) -> str:
    given = (f"{name}={value}" for name, value in item.shown_inputs.items() if value != "null")
    return one_line(" ".join(given), limit)


def _cut(item: Item) -> str:
    return f"(and {item.left_out} more links)" if item.left_out else ""


def _quoted(text: str) -> str:
    """Mermaid reads HTML, Markdown and its own syntax in a label, but not in its numeric entities."""
    return "".join(each if each.isalnum() or each in " .,=/" else f"#{ord(each)};" for each in text)
