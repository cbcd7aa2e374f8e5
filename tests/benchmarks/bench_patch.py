"""Growth: 1,000 hunks in 100,000 lines, against a tenth of each. Linear time is a ratio of 10; quadratic, 100."""

import random
import tempfile
from pathlib import Path

from scouthost import Host
from support.bench import race, report
from support.patches import apply, unified

LINES_PER_HUNK = 100


def distinct(count):
    return [f"value_{number} = {number}" for number in range(count)]


def repetitive(count):
    """Only runs of lines are unique, so no single line can narrow the search."""
    rng = random.Random(0)
    return [f"word {rng.randrange(40)}" for _ in range(count)]


# The file's lines, the `@@` line of a hunk that starts at a line, and what the patch appends to each old line.
SHAPES = {
    "right line numbers": (distinct, lambda lines, at: f"@@ -{at + 1},7 +{at + 1},7 @@", ""),
    "bare @@": (distinct, lambda lines, at: "@@", ""),
    "anchors": (distinct, lambda lines, at: f"@@ {lines[at - 5].split()[0]}", ""),
    "bare @@, drifted context": (distinct, lambda lines, at: "@@", "\u00a0"),
    "bare @@, 40 different lines": (repetitive, lambda lines, at: "@@", ""),
}


def contestant(root, hunks, make_lines, header, drift):
    lines = make_lines(hunks * LINES_PER_HUNK)
    before, patch = "\n".join(lines), []
    for at in range(10, len(lines), LINES_PER_HUNK):
        old = [f"{'-' if offset == 3 else ' '}{lines[at + offset]}{drift}" for offset in range(7)]
        patch += [header(lines, at), *old[:4], "+changed", *old[4:]]
    text = unified("\n".join(patch) + "\n")
    for at in range(13, len(lines), LINES_PER_HUNK):
        lines[at] = "changed"
    after, host = "\n".join(lines), Host(root)

    def run():
        (root / "f").write_text(before)
        assert apply(host, text)["suggestion"] == ""
        assert (root / "f").read_text() == after

    return run


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name, shape in SHAPES.items():
            large, small = race(*(contestant(Path(folder), hunks, *shape) for hunks in (1000, 100)), rounds=5)
            report(f"patch, 1,000 hunks / 100 hunks: {name}", large, small, at_most=15)


if __name__ == "__main__":
    main()
