"""Pictures in a reply: how large they may be, and what is said about them."""

from scouthost_pictures import Picture

# Claude's desktop app refuses a result over 1 MB, and base64 adds a third.
MOST_BYTES_IN_A_REPLY = 700_000


def caption_of(picture: Picture, name: str) -> str:
    """Return a sentence that names a picture and says whether it was scaled."""
    width, height = picture.original_size
    caption = f"{name} is a picture of {width} x {height} pixels"
    if picture.size != picture.original_size:
        caption += f", shown at {picture.size[0]} x {picture.size[1]}"
    return f"{caption}."
