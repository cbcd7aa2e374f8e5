"""Saving a URL into the project."""

import hashlib
import re
import tempfile
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from scouthost import Context, ParameterError, TaskError, make_ignored_folder
from scouthost_convert.web import credentials
from scouthost_convert.web.fetching import Limits, fetch, parse_url


def save_url(context: Context, url: str, path: Path | None, overwrite: bool, sha256: str | None) -> dict[str, Any]:
    address = parse_url(url)
    path = path or _default_path(context, address.path)
    shown = context.host.access.relative(path)
    expected = (sha256 or "").strip().lower()
    if expected and not re.fullmatch("[0-9a-f]{64}", expected):
        raise ParameterError(f"sha256 is {expected[:100]!r}. Give the digest's 64 hexadecimal digits.")
    _check_free(path, shown, overwrite)
    # Changes take turns, so the slow part comes before this one begins.
    with tempfile.TemporaryFile(dir=make_ignored_folder(context.root / "var/cache")) as content:
        fetched = fetch(context, address, content, _limits(context))
        size = content.tell()
        content.seek(0)
        digest = hashlib.file_digest(content, "sha256").hexdigest()
        if expected and digest != expected:
            source = credentials.for_message(str(address))
            raise TaskError(f"{source} has the SHA-256 {digest}, not {expected}. Nothing was written.")
        content.seek(0)
        with context.change(f"download to {shown}") as change:
            _check_free(path, shown, overwrite)
            change.write(path, iter(partial(content.read, 1 << 20), b""))
    return {
        "path": shown,
        "url": credentials.for_result(str(address)),
        "final_url": fetched.url,
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "sha256": digest,
        "bytes": size,
        "content_type": fetched.content_type,
    }


def _default_path(context: Context, url_path: str) -> Path:
    name = url_path.rpartition("/")[2]
    if not name or name.startswith(".") or not name.isprintable() or len(name.encode()) > 255:
        raise ParameterError("The URL does not end in a usable file name. Give path.")
    return context.host.access.check_write(context.root / name)


def _check_free(path: Path, shown: str, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise ParameterError(f"{shown} already exists. Pass overwrite, or choose a new path.")


def _limits(context: Context) -> Limits:
    settings = context.host.settings("convert")
    return Limits(
        settings["download_timeout"],
        "Try later, or raise plugins.convert.download_timeout.",
        settings["download_megabytes"],
        "Raise plugins.convert.download_megabytes to permit this.",
    )
