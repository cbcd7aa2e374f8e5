"""A provenance graph as boxes and lines, with the result at the top and its raw data at the bottom."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from scouthost_web import links
from scouthost_web.stock.jobs import JobRow
from scouthost_web.visit import Visit

if TYPE_CHECKING:
    from scouthost_jobs import Checker, Claim

_MOST_ITEMS = 40
_WIDTH, _HEIGHT = 184, 44
_ACROSS, _DOWN = _WIDTH + 12, _HEIGHT + 24
_CHARACTERS = 23


class Box(NamedTuple):
    """An item of the graph.

    Attributes:
        caption: What it is, above its label.
        title: Its whole name.
        status: Set if something is amiss with it.
    """

    x: int
    y: int
    kind: str
    caption: str
    label: str
    title: str
    status: str
    address: str | None


class Drawing(NamedTuple):
    """A graph, ready to be written as SVG.

    Attributes:
        lines: The path of each link.
        left_out: How many links the limit has cut.
    """

    boxes: list[Box]
    lines: list[str]
    width: int
    height: int
    left_out: int
    box_width: int = _WIDTH
    box_height: int = _HEIGHT


def draw(visit: Visit, target: str | Claim, checker: Checker) -> Drawing:
    """Return the graph of a claim, a job or a file. It needs the plugin `jobs`."""
    from scouthost_jobs import place, trace

    graph = trace(visit.host, target, _MOST_ITEMS, checker)
    boxes: dict[str, Box] = {}
    for name, (depth, across) in place(graph).items():
        item = graph[name]
        if item.kind == "job":
            row = JobRow.of(item.record) if item.record else None
            caption, label = (row.task, row.summary or row.workflow) if row else ("job", item.title)
            title, address, label = f"{caption}: {label}", links.job(name) if row else None, _start_of(label)
        elif name.startswith(links.CLAIM_PREFIX):
            title = name.removeprefix(links.CLAIM_PREFIX)
            caption, label, address = "claim", _end_of(title), links.claim(name)
        else:
            title = item.title
            caption = "file" if item.links or item.left_out else "source"
            is_there = item.kind == "file" and item.status != "gone"
            label, address = _end_of(title), links.file(title) if is_there else None
        status = "" if item.status == "done" else item.status
        caption = _start_of(caption, _CHARACTERS + 3 - len(status))
        boxes[name] = Box(across * _ACROSS + 2, depth * _DOWN + 2, item.kind, caption, label, title, status, address)
    lines = [_line(boxes, name, link.target) for name in boxes for link in graph[name].links]
    width = max(box.x for box in boxes.values()) + _WIDTH + 8
    height = max(box.y for box in boxes.values()) + _HEIGHT + 2
    return Drawing(list(boxes.values()), lines, width, height, sum(item.left_out for item in graph.values()))


def _line(boxes: Mapping[str, Box], user: str, used: str) -> str:
    """Return a curve from the bottom of one box to the top of the other, which bends just below the first."""
    x1, y1 = boxes[user].x + _WIDTH // 2, boxes[user].y + _HEIGHT
    x2, y2 = boxes[used].x + _WIDTH // 2, boxes[used].y
    bend = y1 + _DOWN - _HEIGHT
    if y2 > bend:
        # It goes down the gap beside a column, so that it does not seem to end at a box that lies between.
        gap = boxes[used].x + _WIDTH + 6 if x2 <= x1 else boxes[used].x - 6
        return f"M{x1} {y1}v8H{gap}V{y2 - 8}H{x2}v8"
    return f"M{x1} {y1}C{x1} {bend} {x2} {y2 - (_DOWN - _HEIGHT)} {x2} {y2}"


def _start_of(text: str, most: int = _CHARACTERS) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _end_of(text: str) -> str:
    return text if len(text) <= _CHARACTERS else f"…{text[1 - _CHARACTERS :]}"
