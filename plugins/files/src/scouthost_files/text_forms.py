"""How a text file is stored: its encoding, its byte order mark and its line ends."""

import codecs
import re
from pathlib import Path

from scouthost import Context, ParameterError

OPENING = 4096
"""How many bytes tell text from binary data."""

_SAMPLE = 1 << 20
_ENCODING_OF_MARK = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def encoding_of(opening: bytes) -> str:
    """Return the encoding that a file's first bytes declare, or else UTF-8. Decoding with it keeps the mark."""
    return _ENCODING_OF_MARK.get(opening[:2], "utf-8")


def is_binary(opening: bytes) -> bool:
    return b"\0" in opening and "\0" in opening.decode(encoding_of(opening), errors="replace")


def in_form_of(context: Context, path: Path, content: str) -> str | bytes:
    """Return new content with the mark, the UTF-16 and the CRLF of the file that it replaces.

    `read` shows no mark, and a model writes LF whatever it read, so neither would survive otherwise.
    """
    try:
        with path.open("rb") as file:
            sample = file.read(_SAMPLE)
    except OSError:
        return content
    if not content or is_binary(sample[:OPENING]):
        return content
    encoding = encoding_of(sample)
    earlier = codecs.getincrementaldecoder(encoding)("replace").decode(sample)
    if earlier.startswith("\ufeff") and not content.startswith("\ufeff"):
        content = f"\ufeff{content}"
    if earlier.count("\r\n") * 2 > earlier.count("\n"):
        content = re.sub(r"(?<!\r)\n", "\r\n", content)
    if encoding != "utf-8":
        return encoded(content, encoding)
    if "\ufffd" in earlier and "\ufffd".encode() not in sample and not content.isascii():
        context.warn(f"{context.host.access.relative(path)} was in another encoding, and is now UTF-8.")
    return content


def encoded(text: str, encoding: str) -> bytes:
    try:
        return text.encode(encoding)
    except UnicodeEncodeError:
        raise ParameterError("The text is not valid Unicode. Send it again whole.") from None
