"""What a chat's messages cite."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from scouthost import Citation, Context
from scouthost_agent import Message
from scouthost_cortex.store.pinning import distinct, pin
from scouthost_cortex.store.shelf import Resource

_RECEIPT = re.compile(r'(?:^|\s)job="?([^\s"]+)')


def pin_messages(context: Context, resource: Resource, messages: Iterable[Message]) -> None:
    """Pin the jobs of the turn that a chat is about to gain."""
    pin(context, Citation(f"cortex:{resource}", distinct(jobs_in(messages))))


def jobs_in(messages: Iterable[Message]) -> Iterator[object]:
    for role, content in messages:
        if role == "meta":
            yield from _RECEIPT.findall(content)
        elif role == "function_call_output":
            with suppress(ValueError, AttributeError):
                yield json.loads(content).get("step")
