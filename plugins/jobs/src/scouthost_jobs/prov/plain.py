"""A graph as a tree of text, and as JSON."""

from collections.abc import Iterator
from typing import Any

from scouthost_jobs.prov.graph import Graph, Item
from scouthost_jobs.text import one_line

# Deeper levels start again at the margin, or a long chain would print little but spaces.
_DEEPEST_INDENT = 160


def as_tree(graph: Graph) -> Iterator[str]:
    """An item that several rest on is unfolded once."""
    stack, seen = [(next(iter(graph.values())), "", "")], set()
    while stack:
        item, lead, indent = stack.pop()
        if item.name in seen and item.links:
            yield f"{lead}{one_line(item.name)}  (as above)"
            continue
        seen.add(item.name)
        yield lead + "  ".join(filter(None, (one_line(item.name), item.summary, inputs_line(item), cut_note(item))))
        indent = indent if len(indent) < _DEEPEST_INDENT else "... "
        for position, link in enumerate(reversed(item.links)):
            branch, below = ("├─ ", "│  ") if position else ("└─ ", "   ")
            stack.append((graph[link.target], f"{indent}{branch}{link.label}: ", indent + below))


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


def cut_note(item: Item) -> str:
    return f"(and {item.left_out} more links)" if item.left_out else ""
