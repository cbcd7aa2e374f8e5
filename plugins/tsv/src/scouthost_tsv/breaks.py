"""Tabs and line breaks inside a cell, which Scout TSV cannot hold."""

import polars as pl

from scouthost_tsv.losses import report
from scouthost_tsv.options import Warn

BREAKS_REPLACED = "Texts with a tab or a line break, which became a space because Scout TSV cannot hold it"
# Noncharacters, which Unicode sets aside for a program's own use.
STAND_INS = {"\t": "\ufdd0", "\n": "\ufdd1"}


def without_breaks(texts: pl.Series, warn: Warn, *, keeps_breaks: bool = False) -> pl.Series:
    """Replace what would end a cell or a row of Scout TSV, by a space or else by what `with_breaks` turns back."""
    broken = texts.filter(texts.str.contains(r"[\t\r\n]"))
    if keeps_breaks and len(broken):
        return texts.str.replace_all(r"\r\n?", "\n").str.replace_many(STAND_INS)
    report(warn, broken, BREAKS_REPLACED)
    return texts.str.replace_all(r"\r\n|[\t\r\n]", " ") if len(broken) else texts


def with_breaks(texts: pl.Series) -> pl.Series:
    """Put back the tabs and line breaks that were kept as stand-ins."""
    return texts.str.replace_many(list(STAND_INS.values()), list(STAND_INS))
