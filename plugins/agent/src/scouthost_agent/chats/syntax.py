"""What reading and writing a chat must agree on."""

import re
from collections.abc import Iterator

# What Ruby trims from a message. Python's own strip() would take Unicode spaces too.
BLANK = " \t\n\r\f\v\0"
TEXT_ROLES = ("system", "user", "assistant")

ROLE = re.compile(r"[a-z0-9_]+")
HEADER = re.compile(r"([a-z0-9_]+):(.*)")
FENCE = "```"
OPENING_TAG = re.compile(r"<(\w+)(?:\s[^>]*)?>", re.ASCII)
COMMAND_START = re.compile(r"[^\s:]*:-- (.*) \{\{\{\s*$")

# Ruby's format cannot hold every text. What it cannot goes inside this element, with the characters that a reader
# would act on written as references, `&#58;`. Ruby takes the whole for one message's text.
VERBATIM_START = "<verbatim-text>\n"
VERBATIM_END = "\n</verbatim-text>"
_ACTIVE = re.compile(
    r"""
      ^ (?P<before> \\? [a-z0-9_]+ (?=:) | [ \t]* (?= ``` | \[\[ | < ) ) (?P<marker> . )
    | :(?=--) | &(?=\#) | [\r\0\ufeff\ud800-\udfff]
    """,
    re.MULTILINE | re.VERBOSE,
)
_REFERENCE = re.compile(r"&#(\d{1,5});", re.ASCII)


def wrap_verbatim(text: str) -> str:
    def refer(match: re.Match[str]) -> str:
        return f"{match['before'] or ''}&#{ord(match['marker'] or match[0])};"

    return VERBATIM_START + _ACTIVE.sub(refer, text) + VERBATIM_END


def unwrap_verbatim(content: str) -> str:
    """Return the text that a message's content stands for."""
    if not (content.startswith(VERBATIM_START) and content.endswith(VERBATIM_END)):
        return content
    return _REFERENCE.sub(lambda match: chr(int(match[1])), content[len(VERBATIM_START) : -len(VERBATIM_END)])


def is_escaped_header(line: str) -> bool:
    return line.startswith("\\") and HEADER.match(line, 1) is not None


def take_region(first: str, lines: Iterator[str]) -> tuple[list[str], bool]:
    """Return the lines of the fence or the element that `first` opens, and whether a later line closed it."""
    tag = OPENING_TAG.match(first)
    closing_tag = f"</{tag[1]}>" if tag else None
    region = [first]
    for line in lines:
        region.append(line)
        if closing_tag in line if closing_tag else line.startswith(FENCE):
            return region, True
    return region, False
