"""Writing one task's entry into a README, and nothing else."""

import re
from typing import Any

from scouthost import Context, ParameterError, markdown_sections, suggest
from scouthost_docs.documents import README, read_exactly

_LINK_DEFINITION = re.compile(r" {0,3}\[[^\]]+\]: *\S.*")


def write_entry(context: Context, name: str, documentation: str) -> dict[str, Any]:
    file = context.host.access.check_write(README)
    if not file.exists() and (other := next(context.root.glob("README*"), None)):
        context.warn(f"{README} is new, and sites may show it in place of {other.name}. Link to that from it.")
    with context.change(f"document {name}") as change:
        before = read_exactly(file, README) if file.exists() else ""
        after, is_new = with_entry(before, name, documentation)
        change.write(file, after)
    if name not in (tasks := context.host.project.tasks().workflow.tasks):
        context.warn(
            f"The project offers no task {name[:200]} now, so check its name and its wiring. {suggest(name, tasks)}"
        )
    return {"task_name": name, "file": README, "action": "added" if is_new else "replaced"}


def with_entry(readme: str, name: str, documentation: str) -> tuple[str, bool]:
    """Return the README with a task's entry put in, and whether that entry is new."""
    body = _checked_body(name, documentation)
    sections = markdown_sections(readme)
    blocks = [section for section in sections if section.level == 1 and section.title == "Tasks"]
    named = (section for section in sections if section.level == 2 and section.title.strip("`") == name)
    entries = [section for section in named if any(block.start < section.start < block.end for block in blocks)]
    if len(entries) > 1:
        raise ParameterError(f"{README} has {len(entries)} entries for {name}. Remove all but one.")
    end = (entries or blocks)[0].end if blocks else len(readme)
    if end == len(readme) and _ends_inside_block(readme):
        raise ParameterError(
            f"{README} has a code fence or an HTML comment that is never closed, so its entries cannot be told apart. "
            "Close it, then try again."
        )
    if entries:
        start = entries[0].body
        links = _link_definitions(readme[start:end], body)
        added = "\n\n".join(filter(None, (body, links)))
    else:
        start = end
        added = f"## {name}\n\n{body}" if blocks else f"# Tasks\n\n## {name}\n\n{body}"
    return _spliced(readme, start, end, added), not entries


def _spliced(readme: str, start: int, end: int, text: str) -> str:
    """Return the README with a text in place of a stretch, between blank lines, and with the file's own line ends."""
    newline = match[0] if (match := re.search(r"\r\n?|\n", readme)) else "\n"
    head, tail = readme[:start], readme[end:]
    while head.strip("\ufeff") and not head.endswith(("\n\n", "\n\r\n", "\r\r")):
        head += newline
    text += "\n\n" if tail else "\n"
    return head + text.replace("\n", newline) + tail


def _checked_body(name: str, documentation: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", name):
        raise ParameterError(f"{name[:200]!r} is not a task's name. Use letters, digits, _ and -.")
    body = re.sub(r"\r\n?", "\n", documentation).rstrip().lstrip("\n")
    if not body or "\0" in body:
        raise ParameterError("documentation must be text that says what the task does.")
    if heading := next((section for section in markdown_sections(f"\n{body}") if section.level <= 2), None):
        raise ParameterError(
            f"The heading {heading.title!r} in documentation would end the entry. Leave it out, or start it with ###."
        )
    if _ends_inside_block(f"\n{body}"):
        raise ParameterError("documentation has a code fence or an HTML comment that is never closed. Close it.")
    return body


def _ends_inside_block(text: str) -> bool:
    """Return whether a heading that followed the text would not count as one."""
    return not any(section.start > len(text) for section in markdown_sections(f"{text}\n\n# Next"))


def _link_definitions(old_body: str, new_body: str) -> str:
    """Return the link definitions that end an entry.

    They serve the whole file, and lie there only because that entry comes last.
    """
    lines, kept = re.split(r"\r\n?|\n", old_body.rstrip()), []
    while lines and _LINK_DEFINITION.fullmatch(lines[-1]):
        kept.append(lines.pop())
    return "\n".join(line for line in reversed(kept) if f"{line.partition(']:')[0].strip()}]:" not in new_body)
