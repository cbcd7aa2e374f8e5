"""From image files to pictures that every model with sight takes."""

import base64
import hashlib
import io
import re
from pathlib import Path

from scouthost import Access, ParameterError
from scouthost_agent.providers.api import Picture

MAX_IMAGE_BYTES = 64 << 20
# Anthropic refuses longer sides once a request holds many pictures, and more than 5 MB in base64.
_LONGEST_SIDE = 2000
_MOST_BYTES_SENT = 3 << 20
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_SIGNATURE = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)
_DATA_URL = re.compile(r"data:image/\w+;base64,")


def is_image(path: Path) -> bool:
    """Return whether a file begins as a PNG, JPEG, GIF or WebP image does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _SIGNATURE.match(file.read(12)) is not None


def is_data_url(text: str) -> bool:
    return _DATA_URL.match(text) is not None


def read_picture(path: Path, name: str) -> Picture:
    """Return the picture in a file, or raise a `ParameterError` that calls the file by the given name."""
    try:
        if not path.is_file():
            raise ParameterError(f"{name} is not a file. Name an image.")
        if path.stat().st_size > MAX_IMAGE_BYTES:
            raise ParameterError(f"{name} is over the limit of {MAX_IMAGE_BYTES >> 20} MiB. Save it smaller.")
        return _picture_of(path.read_bytes(), name)
    except OSError as error:
        raise ParameterError(f"{name} cannot be read: {error.strerror}. Check its permissions.") from None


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
            return _picture_of(base64.b64decode(source.partition(",")[2]), "The picture")
        file = self._access.check_read(source)
        picture = read_picture(file, source)
        return picture if digest is None or digest == digest_of(file) else None


def _picture_of(content: bytes, name: str) -> Picture:
    """Decode an image whole, since a damaged one would have the server refuse every later request of the chat."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as original:
            original.load()
            is_small = max(original.size) <= _LONGEST_SIDE and len(content) <= _MOST_BYTES_SENT
            # Servers refuse animations, and ignore the note by which a camera says which way is up.
            is_plain = not getattr(original, "is_animated", False) and not original.getexif()
            if is_small and is_plain:
                return _encoded(content, str(original.format), original.size)
            image = ImageOps.exif_transpose(original)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "it is none of these" if isinstance(error, UnidentifiedImageError) else error
        raise ParameterError(f"{name} cannot be shown ({cause}). Save it as PNG, JPEG, GIF or WebP.") from None

    if image.mode.startswith("I"):
        # Converting 16-bit grey, as microscopes write it, would turn all but its darkest values white.
        image = image.point(lambda value: value / 256).convert("L")
    image = image.convert("RGBA")
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    for format in ("PNG", "JPEG"):
        image.save(saved := io.BytesIO(), format)
        if saved.tell() <= _MOST_BYTES_SENT:
            break
    return _encoded(saved.getvalue(), format, image.size)


def _encoded(content: bytes, format: str, size: tuple[int, int]) -> Picture:
    return Picture(f"image/{format.lower()}", base64.b64encode(content).decode(), *size)
