"""The prose about a task and its inputs."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from scouthost.base.markdown import markdown_sections


class Description(NamedTuple):
    text: str
    inputs: dict[str, str]


def from_docstring(function: Callable[..., Any]) -> Description:
    """Read a docstring in the Google, NumPy or reST style. One that follows none is all description."""
    import docstring_parser

    docstring = inspect.cleandoc(function.__doc__ or "")
    try:
        parsed = docstring_parser.parse(docstring)
    except docstring_parser.ParseError:
        return Description(docstring, {})
    gap = "\n\n" if parsed.blank_after_short_description else "\n"
    paragraphs = [gap.join(filter(None, (parsed.short_description, parsed.long_description)))]
    if parsed.returns and parsed.returns.description:
        paragraphs.append(f"Returns: {parsed.returns.description}")
    inputs = {parameter.arg_name: " ".join((parameter.description or "").split()) for parameter in parsed.params}
    return Description("\n\n".join(filter(None, paragraphs)), inputs)


def readme_entries(readme: str) -> dict[str, str]:
    """Return the text under each `## <task>` heading in the section `# Tasks`."""
    entries, is_among_tasks = {}, False
    for section in markdown_sections(readme):
        if section.level == 1:
            is_among_tasks = section.title == "Tasks"
        elif section.level == 2 and is_among_tasks:
            entries[section.title.strip("`")] = readme[section.body : section.end].strip().replace("\r\n", "\n")
    return entries
