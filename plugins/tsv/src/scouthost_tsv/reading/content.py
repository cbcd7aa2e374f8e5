"""A file's bytes. This module does not import polars."""

from __future__ import annotations

import codecs
import gzip
import zlib
from pathlib import Path
from typing import Literal, NamedTuple

from scouthost import ParameterError
from scouthost_tsv.limits import MOST_BYTES
from scouthost_tsv.options import VIA_TSV_READ

_CHUNK = 16 << 20
_GZIP = b"\x1f\x8b"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Content(NamedTuple):
    """A file's name and its unpacked bytes, or only the first of them if it `is_cut`."""

    name: str
    data: bytes
    was_gzipped: bool = False
    is_cut: bool = False

    @property
    def kind(self) -> Literal["text", "workbook", "parquet"]:
        if self.data.startswith(_WORKBOOKS):
            return "workbook"
        return "parquet" if self.data.startswith(b"PAR1\x15") else "text"


def read_signature(path: Path) -> Content:
    """Read just enough of a file to tell its kind."""
    return _read(path, 8)


def read_content(path: Path, top: int | None = None) -> Content:
    """Read a file whole or, if it is text, only its `top` bytes."""
    content = _read(path, top)
    return content if content.kind == "text" or not content.is_cut else _read(path, None)


def _read(path: Path, top: int | None) -> Content:
    try:
        with path.open("rb") as file:
            is_gzipped = file.peek(2).startswith(_GZIP)
            if top is not None:
                data = (gzip.GzipFile(fileobj=file) if is_gzipped else file).read(top)
                return Content(path.name, data, is_gzipped, len(data) == top)
            _check_size(path, path.stat().st_size)
            return Content(path.name, _unpack(path) if is_gzipped else file.read(), is_gzipped)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ParameterError(f"{path.name} is a damaged gzip file ({error}). Fetch or pack it again.") from None
    except OSError as error:
        raise ParameterError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def _unpack(path: Path) -> bytes:
    chunks: list[bytes] = []
    with gzip.open(path) as file:
        while chunk := file.read(_CHUNK):
            _check_size(path, len(chunks) * _CHUNK + len(chunk))
            chunks.append(chunk)
    return b"".join(chunks)


def _check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise ParameterError(f"{path.name} holds more than the {MOST_BYTES >> 30} GiB that a table may. Split it.")


def decode(content: Content, encoding: str) -> str:
    try:
        b"a".decode(encoding, errors="ignore")  # refuses codecs that are not for text, such as rot13
        return codecs.getincrementaldecoder(encoding)().decode(content.data, final=not content.is_cut)
    except UnicodeError as error:
        line = content.data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise not_text(content, f"is not {encoding} text at line {line}") from None
    except (LookupError, ValueError):
        raise ParameterError(f"{encoding!r} is not an encoding. Give one such as utf-8, cp1252 or utf-16.") from None


def is_misread_utf8(content: Content, encoding: str) -> bool:
    """Accented text in another encoding is hardly ever valid UTF-8 by chance."""
    if codecs.lookup(encoding).name.startswith("utf") or content.data.isascii():
        return False
    try:
        codecs.utf_8_decode(content.data, "strict", not content.is_cut)
    except UnicodeError:
        return False
    return True


def not_text(content: Content, finding: str) -> ParameterError:
    if content.data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return ParameterError(
            f'{content.name} {finding}. It starts as UTF-16 does: open it with encoding="utf-16" {VIA_TSV_READ}. '
            'A spreadsheet\'s export also needs header_hash="" and quoted=true.'
        )
    return ParameterError(
        f'{content.name} {finding}. Open it with its encoding {VIA_TSV_READ}: spreadsheets save encoding="cp1252" or '
        'encoding="utf-16". If it is packed with anything but gzip, unpack it.'
    )
