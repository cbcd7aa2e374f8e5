"""Placing a graph on a grid: each item to the right of all that rest on it."""

from collections import defaultdict
from typing import NamedTuple

from scouthost_jobs.prov.graph import Graph


class Place(NamedTuple):
    column: int
    row: int


def place(graph: Graph) -> dict[str, Place]:
    """An item hangs from the rightmost one that rests on it, which makes a tree; each leaf of that has a row."""
    order = _users_first(graph)
    rank = {name: position for position, name in enumerate(order)}
    columns, parents = dict.fromkeys(order, 0), {}
    for name in order:
        for _, target in graph[name].links:
            if rank[target] > rank[name] and columns[target] <= columns[name]:
                columns[target], parents[target] = columns[name] + 1, name
    children = defaultdict(list)
    for name in graph:
        if name in parents:
            children[parents[name]].append(name)
    places, row, stack = {}, 0, order[:1]
    while stack:
        name = stack.pop()
        places[name] = Place(columns[name], row)
        row += not children[name]
        stack += reversed(children[name])
    return places


def _users_first(graph: Graph) -> list[str]:
    """A topological order, but for the links that close a cycle."""
    first = next(iter(graph))
    finished, seen, stack = [], {first}, [(first, iter(graph[first].links))]
    while stack:
        if target := next((link.target for link in stack[-1][1] if link.target not in seen), None):
            seen.add(target)
            stack.append((target, iter(graph[target].links)))
        else:
            finished.append(stack.pop()[0])
    return finished[::-1]
