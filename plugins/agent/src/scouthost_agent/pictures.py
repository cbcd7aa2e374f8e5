"""The pictures of a chat, from files and from `data:` URLs."""

import base64
import hashlib
import re
from pathlib import Path

import scouthost_pictures
from scouthost import Access, ParameterError
from scouthost_agent.providers.api import Picture

# Anthropic refuses more than 5 MB in base64.
_MOST_BYTES_SENT = 3 << 20
_DATA_URL = re.compile(r"data:image/\w+;base64,")


def is_data_url(text: str) -> bool:
    return _DATA_URL.match(text) is not None


def read_picture(path: Path, name: str) -> Picture:
    """Return the picture in a file, or raise a `ParameterError` that calls the file by the given name."""
    return _for_providers(scouthost_pictures.read_picture(path, name, _MOST_BYTES_SENT))


def digest_of(picture_file: Path) -> str:
    with picture_file.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Album:
    """The pictures of one turn, each read once."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._pictures: dict[tuple[str, str | None], Picture | None] = {}

    def get(self, source: str, digest: str | None = None) -> Picture | None:
        """Return the picture in a `data:` URL, or in a file that tools may read.

        Return None if the file is gone, or if it no longer has the given SHA-256.
        """
        if (source, digest) not in self._pictures:
            try:
                self._pictures[source, digest] = self._read(source, digest)
            except (ParameterError, ValueError, OSError):
                self._pictures[source, digest] = None
        return self._pictures[source, digest]

    def _read(self, source: str, digest: str | None) -> Picture | None:
        if is_data_url(source):
            content = base64.b64decode(source.partition(",")[2])
            return _for_providers(scouthost_pictures.fit_picture(content, "The picture", _MOST_BYTES_SENT))
        file = self._access.check_read(source)
        picture = read_picture(file, source)
        return picture if digest is None or digest == digest_of(file) else None


def _for_providers(fitted: scouthost_pictures.Picture) -> Picture:
    return Picture(fitted.media_type, fitted.data, *fitted.size)
