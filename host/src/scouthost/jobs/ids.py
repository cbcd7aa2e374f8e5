"""A job's id, `Workflow/task/name_<head><tail>[.ext]`.

The head of its hash stands for what is known before the job runs, and the tail for what it then used.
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
