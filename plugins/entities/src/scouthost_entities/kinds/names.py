"""How a path names an entity type."""

import re

CAMEL_CASE = r"[A-Z][A-Za-z0-9]*"
SNAKE_CASE = r"[a-z][a-z0-9_]*"


def class_name(name: str) -> str | None:
    """Return the class that a file of this name must define; None if it is no entity name."""
    if re.fullmatch(CAMEL_CASE, name):
        return name
    return "".join(part.capitalize() for part in name.split("_")) if re.fullmatch(SNAKE_CASE, name) else None


def camel_case_like(name: str) -> str:
    """Return a valid name to suggest in place of an invalid one."""
    joined = "".join(word[0].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", name))
    return joined if re.fullmatch(CAMEL_CASE, joined) else "DemoWidget"
