"""Image files as pictures that models and their clients accept. Pillow loads only when one is decoded."""

from scouthost_pictures.fitting import Picture, fit_picture
from scouthost_pictures.reading import is_picture, read_picture

__all__ = ["Picture", "fit_picture", "is_picture", "read_picture"]
