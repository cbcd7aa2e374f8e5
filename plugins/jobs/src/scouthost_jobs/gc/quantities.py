"""Ages and sizes, as people type them."""

import re
from collections.abc import Mapping

from scouthost import ParameterError

DAY = 86_400
MEGABYTE = 1_000_000

_AGES = {
    spelling: seconds
    for names, seconds in (
        ("s sec second", 1),
        ("min minute", 60),
        ("h hour", 3600),
        ("d day", DAY),
        ("w week", 7 * DAY),
        ("y year", 365 * DAY),
    )
    for name in names.split()
    for spelling in (name, name + "s" * (len(name) > 1))
}
_SIZES = {"b": 1} | {
    prefix + ending: base ** (power + 1)
    for power, prefix in enumerate("kmgt")
    for ending, base in (("", 1000), ("b", 1000), ("ib", 1024))
}


def parse_age(text: str) -> float:
    """In seconds. `m` is refused: whoever meant months would lose all but the last minutes."""
    return _parse(text, _AGES, "an age. Give a number and s, min, h, d, w or y, such as 30d")


def parse_size(text: str) -> float:
    return _parse(text, _SIZES, "a size. Give a number and B, kB, MB, GB or TB (or KiB, MiB, ...), such as 10GB")


def show_size(size: float) -> str:
    unit = next((unit for unit in ("TB", "GB", "MB", "kB") if size >= _SIZES[unit.lower()]), None)
    return f"{size / _SIZES[unit.lower()]:.1f} {unit}" if unit else f"{size:g} B"


def _parse(text: str, units: Mapping[str, int], wanted: str) -> float:
    if text.strip() == "0":
        return 0
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([a-z]+)\s*", text.lower())
    if not match or match[2] not in units:
        raise ParameterError(f"{text[:80]!r} is not {wanted}.")
    return float(match[1]) * units[match[2]]
