"""Telling whether a reply holds the whole file, and when to ask again if it does not."""

import re
import time
from collections.abc import Iterator
from email.utils import mktime_tz, parsedate_tz
from pathlib import PurePosixPath

import httpx2

from scouthost import TaskError
from scouthost_convert.web.credentials import for_message

# Accepted but not yet done, too many requests, and unavailable.
_NOT_NOW = (202, 429, 503)
_DECODED = ("gzip", "deflate")
# Servers also put these in Content-Encoding, where they mean that there is none.
_NO_CODING = ("", "identity", "none", "binary", "utf-8", "utf8")
_CODING_OF_ARCHIVE = {".gz": "gzip", ".tgz": "gzip", ".br": "br", ".zst": "zstd"}


def accepted_codings(url: httpx2.URL) -> str:
    """Return the Accept-Encoding for a URL.

    An archive is asked for as it is, since a server that packs it again and one that mislabels it look the same.
    """
    return "identity" if _archive_coding(url) else "gzip"


def is_whole_file(response: httpx2.Response) -> bool:
    """Tell whether the body is the file. Other successes carry a receipt, a part of the file, or nothing."""
    if response.status_code == 206:
        span = re.fullmatch(r"bytes 0-(\d{1,19})/(\d{1,19})", response.headers.get("content-range", ""))
        length = response.headers.get("content-length")
        return span is not None and int(span[1]) + 1 == int(span[2]) and length == span[2]
    return response.status_code in (200, 203)


def seconds_to_wait(response: httpx2.Response) -> float | None:
    """Return how long the server asks us to wait before asking again, or None if it does not."""
    if response.status_code not in _NOT_NOW:
        return None
    value = response.headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,12}(?:\.[0-9]+)?", value):
        return float(value)
    if (moment := _timestamp(value)) is None:
        return None
    # The server's own clock is the one to measure by.
    now = _timestamp(response.headers.get("date", "")) or time.time()
    return max(moment - now, 0)


def refusal(response: httpx2.Response) -> TaskError:
    """Return the error for a reply that is not the file."""
    if (wait := seconds_to_wait(response)) is not None:
        advice = f"It asks for a wait of {wait:.0f} s. Try again after that."
    elif response.status_code == 202:
        advice = "The file is not ready, or the site serves only browsers. Try again later."
    elif response.status_code in _NOT_NOW:
        advice = "Try again later."
    elif response.status_code == 206:
        advice = "That is only a part of the file, though all was asked for. Try again, or use another source."
    elif response.is_success:
        advice = "Such a reply holds no file. Check the URL."
    else:
        advice = "Check the URL."
    # The server's own wording of the status may repeat the request, with its token.
    status = f"{response.status_code} {httpx2.codes.get_reason_phrase(response.status_code)}".strip()
    return TaskError(f"{for_message(str(response.url))} answered {status}. {advice}")


def file_content(response: httpx2.Response, asked: httpx2.URL) -> Iterator[bytes]:
    """Return the file's bytes, without the packing that they had for transport."""
    labels = response.headers.get_list("content-encoding", split_commas=True)
    codings = [label.lower().removeprefix("x-") for label in labels if label.lower() not in _NO_CODING]
    if codings and codings[0] in (_archive_coding(asked), _archive_coding(response.url)):
        del codings[0]  # This one is the archive's own.
    if unknown := [coding for coding in codings if coding not in _DECODED]:
        raise TaskError(
            f"{for_message(str(response.url))} came encoded as {unknown[0][:40]!r}, which was not asked for and cannot "
            "be unpacked. Use another source, or fetch it with `curl --compressed`."
        )
    # The client undoes what this header lists, and would pass over a name that it does not know.
    response.headers["content-encoding"] = ", ".join(codings) or "identity"
    return response.iter_bytes()


def _archive_coding(url: httpx2.URL) -> str | None:
    return _CODING_OF_ARCHIVE.get(PurePosixPath(url.path).suffix.lower())


def _timestamp(date: str) -> float | None:
    try:
        parts = parsedate_tz(date)
        return mktime_tz(parts) if parts else None
    except (ValueError, OverflowError):
        return None
