"""The indent of added lines, where a hunk matched although its own indents are not the file's."""

from collections.abc import Callable

from scouthost_patch.locating.index import indent_of
from scouthost_patch.locating.placing import Placed
from scouthost_patch.model import Refusal, quoted

_TAB_WIDTHS = (4, 8, 2, 3)


def fit_indents(placed: Placed, lines: list[str]) -> Callable[[str], str]:
    """Return a function that gives an added line the indent it needs in the file.

    That function refuses where the indent is not certain.
    """
    pairs = [
        (line.tag, indent_of(line.text), indent_of(lines[at]))
        for at, line in enumerate(placed.hunk.old, placed.start)
        if line.text.strip()
    ]
    drifted = {(given, real) for _, given, real in pairs if given != real}
    removed_are_exact = [given == real for tag, given, real in pairs if tag == "-"]
    # Context that lost its leading sign is one space short, which says nothing about added lines.
    if (removed_are_exact and all(removed_are_exact)) or (
        not removed_are_exact and all(f" {given}" == real for given, real in drifted)
    ):
        return str
    for width in _TAB_WIDTHS:
        if all(given == real.expandtabs(width) for given, real in drifted):
            return lambda text: _with_indent(text, indent_of(text).replace(" " * width, "\t"))
        if all(real == given.expandtabs(width) for given, real in drifted):
            return lambda text: _with_indent(text, indent_of(text).expandtabs(width))
    certain = {real for _, _, real in pairs} - {given for given, _ in drifted}

    def checked(text: str) -> str:
        if text.strip() and indent_of(text) not in certain:
            given, real = min(drifted)
            raise Refusal(
                "ambiguous",
                f"{placed.label} fits at line {placed.start + 1}, but is indented by {given!r} where the file has "
                f"{real!r}, so the depth of {quoted(text)} is unclear. Indent the hunk as the file is.",
            )
        return text

    return checked


def _with_indent(text: str, indent: str) -> str:
    return indent + text.lstrip(" \t")
