"""From HTML to Markdown."""

import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from html_to_markdown import (
    ConversionError,
    ConversionOptions,
    ConversionResult,
    InvalidInputError,
    PreprocessingOptions,
    WarningKind,
    convert,
)
from w3lib.encoding import html_to_unicode

from scouthost import Context, ParameterError
from scouthost_convert.web import credentials
from scouthost_convert.web.rewriting.page import rewritten
from scouthost_convert.web.rewriting.verbatim import Verbatim

MOST_MEGABYTES = 50
# Links resolve only against a URL, so these stand for the disk and the project until the result is written.
_DISK = "https://disk.invalid"
_PROJECT = f"{_DISK}/.project/"


class Source(NamedTuple):
    text: str
    url: str | None = None
    is_html: bool = True


def decode(content: bytes, content_type: str | None, shown: str) -> str:
    if content.startswith(b"%PDF-"):
        raise ParameterError(f"{shown} is a PDF, not HTML. Convert the file with pdf2md.")
    if content.startswith(b"\x1f\x8b"):
        raise ParameterError(f"{shown} is packed with gzip. Unpack it, and convert the file.")
    return html_to_unicode(content_type, content)[1]


def choose_source(context: Context, html: str | None, file: Path | None, page: dict[str, str] | None) -> Source:
    if file and not html:
        shown = context.host.access.relative(file)
        _check_size(file.stat().st_size, shown)
        place = (_DISK if shown.startswith("/") else _PROJECT) + quote(shown, errors="replace")
        return Source(decode(file.read_bytes(), None, shown), place)
    if file or html is None:
        raise ParameterError("Give either html (the HTML itself, or a URL) or file.")
    if page:
        return Source(page["text"], page["url"], page["format"] == "html")
    _check_size(len(html), "html")
    if len(html) < 4096 and re.fullmatch(r"[^<\n]*\.x?html?|[^\s<]*[./][^\s<.]+", html.strip(), re.IGNORECASE):
        shown = credentials.quoted(html)
        raise ParameterError(f"html is {shown}, which is not HTML. Give a file as file, and a URL with its https://.")
    return Source(html)


def to_markdown(context: Context, source: Source, base_url: str | None) -> str:
    if not source.is_html:
        return source.text
    if base_url and not re.match(r"[a-z][a-z0-9+.-]*://", base_url, re.IGNORECASE):
        shown = credentials.quoted(base_url)
        raise ParameterError(f"base_url is {shown}. Give a whole URL, such as https://example.org/docs/.")
    options = ConversionOptions(
        base_url=credentials.for_result(base_url) if base_url else source.url,
        br_in_tables=True,  # Or two lines of figures in a cell read as one.
        compact_tables=True,
        extract_metadata=False,
        hidden_content="reachable",
        inline_data_media="alt_text_only",
        sup_symbol="^",  # Without one, ten to the sixth reads as 106.
        sub_symbol="~",
        # The library's own cleaning also takes headers with the title in them, and pages that lie within a form.
        preprocessing=PreprocessingOptions(remove_navigation=False, remove_forms=False),
        exclude_selectors=["nav"],
    )
    html = source.text.removeprefix("\ufeff")
    # This refuses what is no HTML, and endless nesting, on which a browser's parser takes quadratic time.
    _converted(html, options)
    verbatim = Verbatim(html)
    result = _converted(rewritten(html, verbatim, context.warn), options)
    for warning in result.warnings:
        context.warn(warning.message)
    markdown = verbatim.restore(result.content or "").replace(_PROJECT, "./").replace(_DISK, "")
    if unread := markdown.count("\ufffd"):
        context.warn(
            f"Characters that could not be read, shown as \ufffd: {unread}. Check the page's declared charset."
        )
    if not markdown.strip():
        context.warn("The HTML holds no text. If scripts build the page, save it from a browser and convert that.")
    return markdown


def _converted(html: str, options: ConversionOptions) -> ConversionResult:
    try:
        result = convert(html, options)
    except UnicodeEncodeError:
        raise ParameterError("html is not UTF-8 text. Give it as file, which may have any encoding.") from None
    except (ConversionError, InvalidInputError) as error:
        raise ParameterError(f"This cannot be read as HTML: {error}. Check what the file or URL holds.") from None
    if any(warning.kind == WarningKind.DEPTH_LIMIT_EXCEEDED for warning in result.warnings):
        raise ParameterError(
            "The HTML nests over 1,024 elements, as when tags are never closed, and the deeper text would be lost. "
            "Close the tags, or split the page."
        )
    return result


def _check_size(size: int, shown: str) -> None:
    if size > MOST_MEGABYTES * 1e6:
        raise ParameterError(f"{shown} is over {MOST_MEGABYTES} MB. Split it.")
