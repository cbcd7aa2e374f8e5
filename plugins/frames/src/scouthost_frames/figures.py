"""Saving matplotlib figures, so that the same figure gives the same bytes."""

from pathlib import Path

from scouthost_frames.polars_frames import wrong_result

# These formats would otherwise hold the time at which they were written.
_WITHOUT_DATES = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}


def save_figure(value: object, path: Path) -> None:
    """Save it in the format that the path's extension names, with the project's own `savefig` settings."""
    import matplotlib
    from matplotlib.figure import Figure

    if not isinstance(value, Figure):
        raise wrong_result(value, "a matplotlib Figure")
    with matplotlib.rc_context({"svg.hashsalt": "scouthost"}):  # or an SVG file's ids are random
        # A tight box keeps long labels, and a legend beside the axes, from being cut off.
        value.savefig(path, bbox_inches="tight", metadata=_WITHOUT_DATES.get(path.suffix))
