"""Recognising and reading image files. The caller checks that it may read them."""

import re
from pathlib import Path

from scouthost import ParameterError
from scouthost_pictures.fitting import Picture, fit_picture

_LARGEST_FILE = 64 << 20
_SIGNATURE = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)


def is_picture(path: Path) -> bool:
    """Return whether a file begins as a PNG, JPEG, GIF or WebP image does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _SIGNATURE.match(file.read(12)) is not None


def read_picture(path: Path, name: str, most_bytes: int) -> Picture:
    """Return the picture in a file, or raise a `ParameterError` that calls the file by the given name."""
    try:
        if not path.is_file():
            raise ParameterError(f"{name} is not a file. Name an image.")
        if path.stat().st_size > _LARGEST_FILE:
            raise ParameterError(f"{name} is over the limit of {_LARGEST_FILE >> 20} MiB. Save it smaller.")
        content = path.read_bytes()
    except OSError as error:
        raise ParameterError(f"{name} cannot be read: {error.strerror}. Check its permissions.") from None
    return fit_picture(content, name, most_bytes)
