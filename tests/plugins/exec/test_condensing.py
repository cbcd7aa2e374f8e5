import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scouthost_exec.condensing import cap_stdout, condense_stderr

NOISE = "".join(f"step {number} of the build\n" for number in range(400))


def test_stderr_within_the_budget_is_untouched():
    assert condense_stderr("same\n" * 800) == "same\n" * 800


def test_repeated_lines_fold():
    assert condense_stderr("a\n" + "warning\n" * 900 + "b\n") == "a\nwarning  [x 900]\nb\n"


def test_the_first_five_distinct_errors_come_first():
    errors = "".join(f"error {number}\nerror {number}\n" for number in range(7))
    lines = condense_stderr(NOISE + errors + NOISE).splitlines()
    assert lines[:6] == [*(f"error {number}" for number in range(5)), "... [743 lines omitted] ..."]
    assert lines[6:] == NOISE.splitlines()[-66:]


def test_without_errors_the_first_three_lines_stay():
    assert condense_stderr(NOISE).splitlines()[:4] == [*NOISE.splitlines()[:3], "... [331 lines omitted] ..."]


@pytest.mark.parametrize(
    ("line", "is_hoisted"),
    [
        ("KeyError: 'x'", True),
        ("Segmentation fault (core dumped)", True),
        ("    raise Exception()", True),
        ("    expected = 3", False),
        ("errors.py compiled, unexpectedly", False),
    ],
)
def test_what_looks_like_an_error(line, is_hoisted):
    assert condense_stderr(f"{NOISE}{line}\n{NOISE}").startswith(line) == is_hoisted


def test_long_lines_are_cut_by_characters():
    condensed = condense_stderr("error " + "x" * 9000 + " end")
    assert re.fullmatch(r"error x{1994}\n\.\.\. \[\d+ chars elided\] \.\.\.\nx{56} end", condensed)


STREAMS = st.lists(st.tuples(st.text("ab \n\r", max_size=30) | st.just("Error: x\n"), st.integers(1, 3000)), max_size=8)


@given(STREAMS)
def test_condensed_stderr_fits_and_keeps_its_end(pieces):
    condensed = condense_stderr("".join(text * count for text, count in pieces) + "\nthe end\n")
    assert len(condensed) <= 4000
    assert condensed.endswith("\nthe end\n")


@given(st.integers(0, 9000), st.integers(0, 200), st.sampled_from(["", "last"]))
def test_capped_stdout_counts_the_lines_that_it_omits(count, width, last):
    text = "".join(f"{number}{'x' * width}\n" for number in range(count)) + last
    lines = text.splitlines()
    capped = cap_stdout(text, len(lines))
    assert len(capped) <= 30_000
    if capped != text:
        head, omitted, tail = re.split(r"\.\.\. \[(\d+) lines omitted\] \.\.\.\n", capped)
        assert tail.splitlines() == lines[head.count("\n") + int(omitted) :]
        assert text.startswith(head)
