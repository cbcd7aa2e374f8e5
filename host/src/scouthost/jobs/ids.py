"""A job's id, `Workflow/task/name_<head><tail>[.ext]`.

The head of its hash stands for what was asked: the task, its code, and the inputs down to the last dependency. The tail
stands for what the job used. A `read` or `write` job's tail is random. A pure job has up to three ids in turn:

1. Its *slot*, whose tail stands for its input files and its dependencies' results. Replays and locks go by this.
2. The id that it runs under (`began_as`): the slot, or a random one if a finished result lies there.
3. Its final id, whose tail also stands for what it was seen to read. If it read nothing more, that is the slot.

A job that asks for its id or its folder is `shown` one (`own_id`), and keeps that as its final id.
"""

import os
import re

DEFAULT_NAME = "Default"
HEAD_DIGITS = 20
TAIL_DIGITS = 12


def split_id(id: str) -> tuple[str, str]:
    """Return what comes before an id's tail, and the extension after it."""
    match = re.fullmatch(rf"(.*_[0-9a-f]{{{HEAD_DIGITS}}})[0-9a-f]{{{TAIL_DIGITS}}}(.*)", id)
    return (match[1], match[2]) if match else (id, "")


def random_tail() -> str:
    return os.urandom(TAIL_DIGITS // 2).hex()


def with_tail(id: str, tail: str) -> str:
    """Return the id of another run of the same job."""
    prefix, extension = split_id(id)
    return prefix + tail[:TAIL_DIGITS] + extension
