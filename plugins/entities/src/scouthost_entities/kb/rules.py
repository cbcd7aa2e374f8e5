"""The rules that kb_traverse takes."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from scouthost import ParameterError

MAX_RULES = 50


class Step(NamedTuple):
    """`SOURCE DATABASE TARGET - Field=value ...`. A side that starts with `?` is a variable."""

    source: str
    database: str
    target: str
    conditions: list[tuple[str, str]]


def is_variable(term: str) -> bool:
    return term.startswith("?")


def parse_rules(rules: Sequence[str]) -> tuple[list[Step], dict[str, list[str]]]:
    """Return the steps, and the identifiers to which variables are limited."""
    steps: list[Step] = []
    limits: dict[str, list[str]] = {}
    lines = [line.strip() for rule in rules for line in rule.split("\n") if line.strip()]
    if len(lines) > MAX_RULES:
        raise ParameterError(f"There are {len(lines):,} rules, and the limit is {MAX_RULES}. Split the question.")
    for line in lines:
        if assignment := re.fullmatch(r"(\?[^\s=]+)\s*=(.*)", line):
            values = (word.strip() for word in _words(line, assignment[2], separators=","))
            limits.setdefault(assignment[1], []).extend(filter(None, values))
        else:
            steps.append(_step(line))
    if not steps:
        raise ParameterError("No rule names a database. Add one such as `TP53 regulates ?gene`.")
    used = {term for step in steps for term in (step.source, step.target)}
    if unused := [name for name in limits if name not in used]:
        raise ParameterError(f"{unused[0]} is given values, but no other rule uses it. Check its spelling.")
    return steps, limits


def _step(line: str) -> Step:
    match _words(line, line, separators=" \t"):
        case [source, database, target]:
            return Step(source, database, target, [])
        case [source, database, target, "-", *conditions] if conditions:
            return Step(source, database, target, [_condition(condition) for condition in conditions])
    raise ParameterError(
        f"The rule `{line[:200]}` is neither `SOURCE DATABASE TARGET [- Field=value ...]` nor `?variable = A,B`. "
        "Put what holds a space in double quotes."
    )


def _condition(text: str) -> tuple[str, str]:
    """Split `Effect=up` or `Score>0.9` into its field and what is wanted of it. A bare field must be true."""
    if found := re.fullmatch(r"(.+?)(?:=(.*)|((?:[<>]|!=).*))", text):
        return found[1], found[3] or found[2]
    return text, "true"


def _words(line: str, text: str, separators: str) -> list[str]:
    # Only double quotes count: apostrophes and backslashes occur in identifiers.
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace, lexer.whitespace_split = separators, True
    lexer.quotes, lexer.escape, lexer.commenters = '"', "", ""
    try:
        return list(lexer)
    except ValueError:
        raise ParameterError(f"The rule `{line[:200]}` has a quote that is not closed. Close it.") from None
