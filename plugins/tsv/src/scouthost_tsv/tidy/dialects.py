"""Working out the options that `tsv_read` would have to be given for a file."""

from __future__ import annotations

import re

from scouthost import ParameterError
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
    all_lines = text_lines(top, given.encoding)
    if given.skip and given.skip >= len(all_lines) and not top.is_cut:
        raise ParameterError(f"skip passes over every line of {top.name}, which has {len(all_lines):,}. Lower it.")
    start = min(max(given.skip or 0, 0), len(all_lines))  # polars takes no offset beyond 64 bits
    lines = all_lines.slice(start, _SAMPLE_LINES).to_list()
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
