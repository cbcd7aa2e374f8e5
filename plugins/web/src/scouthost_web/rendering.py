"""The templates, and the ways in which they write values. Everything is escaped unless it is made here."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Sequence
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markupsafe import Markup

from scouthost_web import links


def make_templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("scouthost_web"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    # Raw HTML stays text. So does a picture, which would be loaded from wherever its author chose.
    parser = MarkdownIt("js-default").disable("image")
    parser.core.ruler.push("fit_into_page", _fit_into_page)
    templates.globals["links"] = links
    templates.filters |= {
        "markdown": lambda text: Markup(parser.render(text)),
        "when": when,
        "duration": duration,
        "size": size,
        "as_json": as_json,
        "counted": counted,
        "diff_kind": diff_kind,
        "without_hashes": without_hashes,
    }
    return templates


def _fit_into_page(state: StateCore) -> None:
    """Put a text's headings below the page's own, and align its cells without the styles that our policy forbids."""
    for token in state.tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
        elif style := token.attrs.pop("style", None):
            token.attrs["class"] = str(style).removeprefix("text-align:")


def when(seconds: float) -> str:
    """Return a local time, without its date if that is today's."""
    moment = time.localtime(seconds)
    return time.strftime("%H:%M:%S" if moment[:3] == time.localtime()[:3] else "%Y-%m-%d %H:%M", moment)


def duration(start: float, end: float | None = None) -> str:
    """Return how long something took, or without an end how long it has been going."""
    seconds = max((time.time() if end is None else end) - start, 0)
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def size(count: int) -> str:
    for unit, factor in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if count >= factor:
            return f"{count / factor:.1f} {unit}"
    return counted(count, "byte")


def counted(count: int | Sequence[Any], noun: str) -> str:
    number = count if isinstance(count, int) else len(count)
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def as_json(value: object) -> str:
    """Return JSON on one line if that is short, and else indented."""
    line = json.dumps(value, ensure_ascii=False)
    return line if len(line) <= 80 else json.dumps(value, ensure_ascii=False, indent=2)


def diff_kind(line: str) -> str:
    if line.startswith(("--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null", "@@")):
        return "place"
    return {"+": "added", "-": "removed"}.get(line[:1], "same")


def without_hashes(text: str) -> str:
    """Return a sentence with each job named by its task, for where a link or the graph tells which job it is."""
    return re.sub(r"/Default_[0-9a-f]{32}(\.\w+)?(?= |$)", "", text)
