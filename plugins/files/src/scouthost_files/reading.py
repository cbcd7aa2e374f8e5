"""Reading part of a text file, in memory that depends on the part and not on the file."""

import codecs
import json
import os
import re
import shutil
import sys
import tempfile
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from scouthost import Context, ParameterError
from scouthost_files.text_forms import OPENING, encoding_of

DEFAULT_CHARS = 50_000
# MCP clients cut a result from about 40,000 bytes of JSON on, and the marker would then make them skip lines.
_CLIENT_PAGE = 36_000
MAX_CHARS = 10_000_000
_BLOCK = 1 << 20
_ROOM_OF_A_NUMBER = 8


class Window(NamedTuple):
    """The part of a file that was asked for, in the terms of the task `read`."""

    limit: int | None
    chars: int | None
    from_tail: bool
    start: int
    offset: int
    line_numbers: bool
    for_client: bool = False

    @property
    def page(self) -> int:
        """The most characters that are given by default."""
        return _CLIENT_PAGE if self.for_client else DEFAULT_CHARS


class _Part(NamedTuple):
    """Text from a file, the byte at which it begins, and what is said before and after it about the rest."""

    text: str
    begin: int
    before: str = ""
    after: str = ""


def read_text(context: Context, path: Path, window: Window, encoding: str) -> str:
    for name in ("limit", "chars", "start", "offset"):
        if (getattr(window, name) or 0) > sys.maxsize // 8:
            raise ParameterError(f"{name} is larger than any file. Leave it out.")
        if (getattr(window, name) or 0) < 0:
            raise ParameterError(f'{name} cannot be negative. To count from the end, pass file_end="tail".')
    if (window.chars or 0) > MAX_CHARS:
        raise ParameterError(f"chars can be at most {MAX_CHARS:,}. Read the file in parts, with start or offset.")
    shown = context.host.access.relative(path)
    window = window._replace(for_client=context.host.caller.client is not None)
    with _opened(path, shown, _codec_named(encoding)) as (file, codec):
        opening = file.read(OPENING)
        if b"\0" in opening:
            raise ParameterError(f"{shown} is binary, not text. Use a tool made for its format.")
        first = len(codecs.BOM_UTF8) if opening.startswith(codecs.BOM_UTF8) else 0
        read_part = _tail if window.from_tail else _head
        part = read_part(context, file, first, window, codec)
        text = _numbered(part.text, _line_at(context, file, part.begin)) if window.line_numbers else part.text
    readable = text if text.isascii() else _bytes_of(text, codec).decode(codec, errors="replace")
    if readable != text:
        context.warn(f'{shown} is not all {codec}: \ufffd stands for other bytes. Pass encoding, such as "latin-1".')
    if "\r" in text and "\n" not in text and len(text.split("\r")) > 2:
        context.warn(f"{shown} ends its lines with a lone CR, so tools see it as one line. Convert them to LF.")
    return part.before + readable + part.after


def _numbered(text: str, first: int) -> str:
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    return "".join(f"{number}\t{line}" for number, line in enumerate(lines, first))


def _line_at(context: Context, file: BinaryIO, position: int) -> int:
    line = 1
    file.seek(0)
    while block := file.read(min(_BLOCK, position - file.tell())):
        context.check_cancelled()
        line += block.count(b"\n")
    return line


def _fitting(text: str, window: Window) -> int:
    """Return how many characters to give, from the end that is read.

    Line numbers take their room from the default. For an MCP client, so do escapes and characters of several bytes.
    """
    if window.chars is not None:
        return window.chars
    page = window.page
    if not (window.line_numbers or window.for_client):
        return page
    if not window.line_numbers and len(text) <= page // 6:  # no character takes more than six bytes in JSON
        return page
    ordered = text[::-1] if window.from_tail else text

    def size_of(count: int) -> int:
        numbers = _ROOM_OF_A_NUMBER * ordered.count("\n", 0, count) if window.line_numbers else 0
        if window.for_client:
            return numbers + len(json.dumps(ordered[:count], ensure_ascii=False).encode(errors="surrogatepass"))
        return numbers + count

    return bisect_right(range(page + 1), page, key=size_of) - 1


def _codec_named(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise ParameterError(f"{encoding[:80]!r} is not an encoding. Try utf-8, latin-1, cp1252 or utf-16.") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


@contextmanager
def _opened(path: Path, shown: str, codec: str) -> Iterator[tuple[BinaryIO, str]]:
    """Return the file in an encoding that can be read from any line's start, and that encoding."""
    if codec == "utf-8":
        with path.open("rb") as file:
            codec = encoding_of(file.read(2))
    if re.fullmatch(r"utf-8|ascii|iso8859-\d+|cp125\d|mac-roman", codec):
        with path.open("rb") as file:
            yield file, codec
        return
    with tempfile.TemporaryFile() as converted:
        try:
            with path.open(encoding=codec, newline="") as source:
                shutil.copyfileobj(source, codecs.getwriter("utf-8")(converted))
        except UnicodeError:
            raise ParameterError(f"{shown} is not {codec} text. Pass another encoding.") from None
        converted.seek(0)
        yield converted, "utf-8"


def _head(context: Context, file: BinaryIO, first: int, window: Window, codec: str) -> _Part:
    size = os.fstat(file.fileno()).st_size
    begin = _skip_forward(context, file, min(max(window.offset, first), size), window.start)
    budget = DEFAULT_CHARS if window.chars is None else window.chars
    file.seek(begin)
    # A character is at most four bytes, and two more characters tell whether anything was cut.
    text = _text_of(file.read(min(4 * budget + 8, max(size - begin, 4096))), codec)
    if window.limit is not None:
        lines = text.split("\n", window.limit)
        text = _without_line_end("\n".join(lines[: window.limit]) + "\n" * (len(lines) > window.limit))
    budget = _fitting(text, window)
    if len(text) <= budget or window.chars is not None:
        return _Part(text[:budget], begin)
    if whole_lines := text[: text.rfind("\n", 0, budget) + 1]:
        count = whole_lines.count("\n")
        return _Part(whole_lines, begin, after=_marker(window._replace(start=window.start + count), count))
    offset = begin + len(_bytes_of(text[:budget], codec))
    return _Part(text[:budget], begin, after=f"\n{_marker(window._replace(start=0, offset=offset), 0)}")


def _tail(context: Context, file: BinaryIO, first: int, window: Window, codec: str) -> _Part:
    size = os.fstat(file.fileno()).st_size
    end = max(first, _skip_backward(context, file, max(size - window.offset, 0), window.start))
    budget = DEFAULT_CHARS if window.chars is None else window.chars
    file.seek(begin := max(first, end - 4 * budget - 16))
    text = _text_of(file.read(end - begin), codec)
    if window.limit is not None:
        unended = _without_line_end(text)
        end -= len(text) - len(unended)
        text = "\n".join(unended.rsplit("\n", window.limit)[-window.limit :]) if window.limit else ""
    budget = _fitting(text, window)
    if len(text) <= budget or window.chars is not None:
        given, before = text[max(0, len(text) - budget) :], ""
    elif given := text[-budget - 1 :].partition("\n")[2]:
        count = given.count("\n") + (window.limit is not None or not given.endswith("\n"))
        before = f"{_marker(window._replace(start=window.start + count), count)}\n"
    else:
        given = text[-budget:]
        offset = size - end + len(_bytes_of(given, codec))
        before = f"{_marker(window._replace(start=0, offset=offset), 0)}\n"
    return _Part(given, end - len(_bytes_of(given, codec)), before)


def _marker(rest: Window, lines_given: int) -> str:
    inputs = {
        "file_end": "tail" if rest.from_tail else None,
        "offset": rest.offset,
        "start": rest.start,
        "limit": rest.limit and rest.limit - lines_given,
    }
    again = ", ".join(f"{name}={value}" for name, value in inputs.items() if value)
    return f"[cut at {rest.page:,} characters; for the rest, read again with {again}]"


def _skip_forward(context: Context, file: BinaryIO, position: int, lines: int) -> int:
    file.seek(position)
    while lines and (block := file.read(_BLOCK)):
        context.check_cancelled()
        if (count := block.count(b"\n")) >= lines:
            return position + len(block) - len(block.split(b"\n", lines)[-1])
        position, lines = position + len(block), lines - count
    return position


def _skip_backward(context: Context, file: BinaryIO, end: int, lines: int) -> int:
    # The last byte is left out of the count: if it is a newline, it ends the last line and starts none.
    position = end - 1
    while lines and position > 0:
        context.check_cancelled()
        file.seek(begin := max(0, position - _BLOCK))
        block = file.read(position - begin)
        if (count := block.count(b"\n")) >= lines:
            return begin + len(block.rsplit(b"\n", lines)[0]) + 1
        position, lines = begin, lines - count
    return 0 if lines else end


def _without_line_end(text: str) -> str:
    return text[:-1].removesuffix("\r") if text.endswith("\n") else text


def _text_of(data: bytes, codec: str) -> str:
    return data.decode(codec, errors="surrogateescape")


def _bytes_of(text: str, codec: str) -> bytes:
    return text.encode(codec, errors="surrogateescape")
