"""The order in which an answer's reasoning, text and calls came, so that they can go back in that order.

A chat holds an answer's text and calls already. So a layout keeps only the reasoning whole; in the place of a piece of
text it has that piece's length, and in the place of a call a mark. Each part may keep further fields of the API's.
"""

from collections.abc import Iterator
from typing import Any

from scouthost_agent.providers.api import Entry, ToolCall

Part = dict[str, Any]


def reasoning_part(block: Any) -> Part:
    return {"reasoning": block}


def text_part(text: str, **fields: Any) -> Part:
    return {"text": len(text), "fields": fields}


def call_part(**fields: Any) -> Part:
    return {"call": True, "fields": fields}


def laid_out(entry: Entry, layout: list[Part] | None) -> Iterator[tuple[str | ToolCall | None, dict[str, Any]]]:
    """Yield an answer's pieces of text and its calls with their fields, and each block of reasoning after a None.

    Without a layout, the text comes first and then the calls.
    """
    text, calls = entry.text, iter(entry.calls)
    for part in layout or [text_part(text), *(call_part() for _ in entry.calls)]:
        if "reasoning" in part:
            yield None, part["reasoning"]
        elif "call" in part:
            yield next(calls), part["fields"]
        else:
            piece, text = text[: part["text"]], text[part["text"] :]
            if piece.strip():  # the APIs refuse a piece of white space alone
                yield piece, part["fields"]
