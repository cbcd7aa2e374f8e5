"""Image files as pictures that models and their clients accept."""

import base64
import io
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from scouthost import ParameterError

if TYPE_CHECKING:
    from PIL.Image import Image

# Claude's desktop app refuses a result over 1 MB, and base64 adds a third.
MOST_BYTES_IN_A_REPLY = 700_000
# Anthropic's models refuse longer sides once a conversation holds many pictures.
_LONGEST_SIDE = 2000
_LARGEST_FILE = 64 << 20
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")


class Picture(NamedTuple):
    """An image in base64, with a sentence that names it and says whether it was scaled."""

    data: str
    mime_type: str
    caption: str


def is_picture(path: Path) -> bool:
    """Return whether a file begins as a PNG, JPEG, GIF or WebP image does."""
    with path.open("rb") as file:
        opening = file.read(12)
    is_webp = opening.startswith(b"RIFF") and opening.endswith(b"WEBP")
    return is_webp or opening.startswith((b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"))


def load_picture(path: Path, name: str, most_bytes: int = MOST_BYTES_IN_A_REPLY) -> Picture:
    """Return a file's picture, or raise a `ParameterError` that calls the file by the given name.

    It is always decoded whole, because a damaged image would have a model's server refuse the rest of the conversation.
    """
    from PIL import Image, ImageOps

    if path.stat().st_size > _LARGEST_FILE:
        raise ParameterError(f"{name} is a picture of over {_LARGEST_FILE >> 20} MiB. Save it smaller.")
    content = path.read_bytes()
    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as opened:
            upright = ImageOps.exif_transpose(opened)
            # Models take no animation, and ignore the note by which a camera says which way is up.
            is_plain = not getattr(opened, "is_animated", False) and not opened.getexif()
            is_plain &= opened.mode in ("RGB", "L", "P") and not opened.has_transparency_data
            format = str(opened.format)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ParameterError(f"{name} is a picture that cannot be shown ({error}). Save it again.") from None
    caption = f"{name} is a picture of {upright.width} x {upright.height} pixels"
    if not is_plain or len(content) > most_bytes or max(upright.size) > _LONGEST_SIDE:
        content, format, size = _compressed(_on_white(upright), most_bytes)
        if size != upright.size:
            caption += f", shown at {size[0]} x {size[1]}"
    return Picture(base64.b64encode(content).decode(), f"image/{format.lower()}", f"{caption}.")


def _on_white(image: "Image") -> "Image":
    """Return an image in RGB. Black lines on a clear ground would vanish where a client drops the transparency."""
    from PIL import Image

    if image.mode.startswith("I"):  # 16-bit grey, which a plain conversion would turn white
        image = image.point(lambda value: value / 256).convert("L")
    image = image.convert("RGBA")
    image.thumbnail((2 * _LONGEST_SIDE, 2 * _LONGEST_SIDE))
    ground = Image.new("RGB", image.size, "white")
    ground.paste(image, mask=image)
    return ground


def _compressed(image: "Image", most_bytes: int) -> tuple[bytes, str, tuple[int, int]]:
    """Return the largest version that fits, with its format and size. PNG comes first, as it keeps text sharp."""
    side = min(max(image.size), _LONGEST_SIDE)
    while True:
        image.thumbnail((side, side))
        for format in ("PNG", "JPEG"):
            image.save(saved := io.BytesIO(), format)
            if saved.tell() <= most_bytes:
                return saved.getvalue(), format, image.size
        side = side * 3 // 4
