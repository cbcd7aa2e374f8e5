"""Working out the options that `tsv_read` would have to be given for a file."""

from __future__ import annotations

import re

from scouthost_tsv.options import Dialect
from scouthost_tsv.reading.content import Content
from scouthost_tsv.reading.lines import text_lines
from scouthost_tsv.reading.separators import likeliest_separator
from scouthost_tsv.reading.source import read_source

_SAMPLE_LINES = 100


def dialect_of(top: Content, sep: str | None, given: Dialect) -> Dialect:
    """Return the dialect with its separator, and with Scout's marked header only if the file has one."""
    if top.kind != "text":
        return given
    lines = text_lines(top, given.encoding).slice(given.skip or 0, _SAMPLE_LINES).to_list()
    if lines and lines[0].startswith("#: ") and "=" in lines[0]:
        return given._replace(sep=sep or "\t")
    sep = sep or likeliest_separator(top.name, lines)
    if sep == ",":
        return given._replace(sep=sep)
    plain = given._replace(sep=sep, header_hash="")
    if not any(line.startswith("#") for line in lines):
        return plain
    first_name = read_source(top, plain, lambda _: None).header.key_field or ""
    return given._replace(sep=sep) if re.match(r"#\s*\S", first_name) else plain
