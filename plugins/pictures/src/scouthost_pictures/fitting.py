"""Making an image upright, still, opaque and small enough."""

import base64
import io
from typing import TYPE_CHECKING, NamedTuple

from scouthost import ParameterError

if TYPE_CHECKING:
    from PIL.Image import Image

# Anthropic's models refuse longer sides once a conversation holds many pictures.
_LONGEST_SIDE = 2000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")


class Picture(NamedTuple):
    """An image that is fit to be sent.

    Attributes:
        data: Its bytes, in base64.
        size: Its width and height in pixels.
        original_size: Those before it was scaled.
    """

    media_type: str
    data: str
    size: tuple[int, int]
    original_size: tuple[int, int]


def fit_picture(content: bytes, name: str, most_bytes: int) -> Picture:
    """Return an image as a picture of at most so many bytes, or raise a `ParameterError` that uses the given name.

    It is always decoded whole, because a damaged image would have a model's server refuse the rest of the conversation.
    """
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as opened:
            upright = ImageOps.exif_transpose(opened)
            is_plain, format = _is_plain(opened), str(opened.format)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "it is none of these" if isinstance(error, UnidentifiedImageError) else error
        raise ParameterError(f"{name} cannot be shown ({cause}). Save it as PNG, JPEG, GIF or WebP.") from None
    size = upright.size
    if not is_plain or len(content) > most_bytes or max(size) > _LONGEST_SIDE:
        content, format, size = _compressed(_on_white(upright), most_bytes)
    return Picture(f"image/{format.lower()}", base64.b64encode(content).decode(), size, upright.size)


def _is_plain(image: "Image") -> bool:
    """Return whether a model would see an image as a person does."""
    # Models take no animation, and ignore the note by which a camera says which way is up.
    if getattr(image, "is_animated", False) or image.getexif():
        return False
    return image.mode in ("RGB", "L", "P") and not image.has_transparency_data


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
