"""A large text file as pieces that end with a record, so that no more than a few are ever in memory."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path

from scouthost import ParameterError
from scouthost_tsv.reading.content import Content, not_text

FIRST_BYTES = 256 << 10
PIECE_BYTES = 8 << 20
_LONGEST_RECORD = 64 << 20
_LONGEST_QUOTED_CELL = 1 << 20


def read_pieces(path: Path, top: Content, encoding: str) -> Iterator[bytes]:
    """Yield the file as UTF-8. The first piece is small, since it is read in full detail."""
    try:
        with gzip.open(path) if top.was_gzipped else path.open("rb") as file:
            text = None if encoding == "utf-8" else io.TextIOWrapper(file, encoding, newline="")
            rest, size = b"", FIRST_BYTES
            while data := _read_lines(text or file, size):
                data = rest + data
                end = _end_of_records(data)
                if not end and len(data) > _LONGEST_RECORD:
                    raise ParameterError(f"{path.name} has a line of over {_LONGEST_RECORD >> 20} MiB. Split it.")
                rest, size = data[end:], PIECE_BYTES
                if end:
                    yield data[:end]
            if rest:
                yield rest
    except UnicodeError:
        raise not_text(top, f"is not {encoding} text throughout") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ParameterError(f"{path.name} is a damaged gzip file ({error}). Fetch or pack it again.") from None


def _read_lines(file: io.TextIOWrapper | io.BufferedIOBase, size: int) -> bytes:
    """Read this much and on to the end of the line, which saves copying the piece to cut it."""
    if isinstance(file, io.TextIOWrapper):
        return (file.read(size) + file.readline(size)).encode()
    if isinstance(file, gzip.GzipFile):
        return file.read(size) + file.readline(size)
    # A plain file can be looked ahead in, so that the piece is not copied to lengthen it either.
    start = file.tell()
    file.seek(start + size)
    size += len(file.readline(size))
    file.seek(start)
    return file.read(size)


def _end_of_records(data: bytes) -> int:
    """Return the end of the last line that is not inside quotes, or else of the last line."""
    line_end = b"\n" if b"\n" in data else b"\r"
    last = end = data.rfind(line_end) + 1
    quotes = data.count(b'"', 0, end) if b'"' in data else 0
    while quotes % 2 and end and last - end < _LONGEST_QUOTED_CELL:
        start = data.rfind(line_end, 0, end - 1) + 1
        quotes -= data.count(b'"', start, end)
        end = start
    # A quote that nothing closes nearby is text, as in `5" disk`.
    return end if end and quotes % 2 == 0 else last
