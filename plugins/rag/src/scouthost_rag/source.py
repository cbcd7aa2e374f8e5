"""The text to split, from either input."""

import codecs
import re
from pathlib import Path

from scouthost import Context, ParameterError

_MOST_CHARACTERS = 10_000_000


def read_source(context: Context, text: str | None, file: Path | None) -> str:
    if file and not text:
        return _read(file, context.host.access.relative(file))
    if file or text is None:
        raise ParameterError("Give either text (the Markdown itself) or file.")
    if len(text) > _MOST_CHARACTERS:
        raise _too_long("text")
    if re.fullmatch(r"\S{1,500}\.(md|markdown|txt|rst|pdf|html?)|https?://\S+", text):
        raise ParameterError(
            f"text is {text!r}, a name and not a text. Give it as file, or use pdf_query or html_query."
        )
    check_unicode(text, "text")
    return text.removeprefix("\ufeff")


def check_unicode(text: str, name: str) -> None:
    """Refuse text that is not UTF-8, which the command line hands on as lone surrogates."""
    if re.search("[\ud800-\udfff]", text):
        raise ParameterError(f"{name} is not UTF-8. Convert it, as with iconv.")


def _read(file: Path, shown: str) -> str:
    try:
        with file.open("rb") as raw:
            is_utf16 = raw.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        with file.open(encoding="utf-16" if is_utf16 else "utf-8-sig") as stream:
            text = stream.read(_MOST_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise ParameterError(f"{shown} is not UTF-8 text. Save it as UTF-8; for a PDF, use pdf_query.") from None
    if text.startswith("%PDF-"):
        raise ParameterError(f"{shown} is a PDF. Use pdf_query.")
    if "\0" in text:
        raise ParameterError(
            f"{shown} holds a NUL byte, so it is binary, or UTF-16 without its mark. Save it as UTF-8 text."
        )
    if len(text) > _MOST_CHARACTERS:
        raise _too_long(shown)
    return text


def _too_long(shown: str) -> ParameterError:
    return ParameterError(f"{shown} has over {_MOST_CHARACTERS:,} characters. Split it.")
