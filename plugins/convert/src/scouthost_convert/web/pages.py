"""Fetching a page as text."""

import io

from scouthost import Context, ParameterError
from scouthost_convert.web import credentials
from scouthost_convert.web.fetching import Limits, fetch, parse_url
from scouthost_convert.web.html import MOST_MEGABYTES, decode

_PLAIN_TYPES = ("text/plain", "text/markdown", "text/csv", "application/json")


def fetch_page(context: Context, url: str) -> dict[str, str]:
    """Return the page's final `url`, its `text`, and its `format`.

    The format is `html`, or `plain` for text that needs no converting.
    """
    seconds = context.host.settings("convert")["page_timeout"]
    limits = Limits(seconds, "Try later, or raise plugins.convert.page_timeout.", MOST_MEGABYTES, "Use download.")
    content = io.BytesIO()
    fetched = fetch(context, parse_url(url), content, limits)
    shown = credentials.for_message(fetched.url)
    media_type = fetched.content_type.partition(";")[0].strip().lower()
    is_plain = media_type in _PLAIN_TYPES
    if media_type and not (is_plain or media_type.startswith("text/") or media_type.endswith("xml")):
        then = ", then use pdf2md" if media_type == "application/pdf" else ""
        raise ParameterError(f"{shown} is {media_type}, not HTML. Save it with download{then}.")
    text = decode(content.getvalue(), fetched.content_type, shown)
    return {"url": fetched.url, "text": text, "format": "plain" if is_plain else "html"}
