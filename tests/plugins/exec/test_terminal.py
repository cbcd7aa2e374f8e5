"""Results as a terminal would show them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scouthost_exec.terminal import as_on_terminal
from support.sandbox import bash


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("\x1b[1;31mFAIL\x1b[0m \x1b[38:5:2mx\x1b(B\x1b[m\n", "FAIL x\n"),
        ("\x1b]0;title\x07\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\\x1b[?25l", "link"),
        ("10%\r50%\r100%\ndone\n", "100%\ndone\n"),
        ("bar 50%\r       \rnote\nbar 99%\r", "note\nbar 99%"),
        ("loading a.txt\r\x1b[Kok\n", "ok\n"),
        ("loading\x1b[2K\x1b[1Gok\n", "ok\n"),
        ("wait -\b\\\b|\n", "wait |\n"),
        ("a 1\nb 1\n\x1b[2Aa 2\nb 2\n", "a 2\nb 2\n"),
        ("x,y \r\n1\r2\r\n", "x,y \r\n2\r\n"),
    ],
)
def test_what_stays_on_the_screen(printed, shown):
    assert as_on_terminal(printed) == shown


@given(st.lists(st.text("ab \t\né[", max_size=8)), st.sampled_from(["", "\x1b[0m", "\x1b[1;32m"]))
def test_colours_change_no_text(pieces, code):
    assert as_on_terminal(code.join(pieces)) == "".join(pieces)


@pytest.mark.timeout(60)
@pytest.mark.parametrize("code", ["\b", "\x1b[2K", "\x1b[1K", "\n\x1b[A", "\x1b]", "\x1b[999999G"])
def test_a_long_line_that_is_redrawn_stays_bounded(code):
    assert len(as_on_terminal("x" * 200_000 + f"{code}y" * 10_000)) <= 230_000


def test_the_full_log_keeps_the_bytes(root):
    result = bash(root, r"printf '1\r2\r\033[32m3\033[0m\n'")
    assert result["stdout"] == "3\n"
    assert (root / result["stdout_full"]).read_bytes() == b"1\r2\r\x1b[32m3\x1b[0m\n"


@pytest.mark.parametrize("lines", [20_000, 200_000])
def test_a_failures_first_error_survives_on_both_streams(root, lines):
    noisy = rf"seq {lines}; printf 'a.c:3: \033[31merror\033[0m: no x\n'; seq {lines}"
    result = bash(root, f"{noisy}; ({noisy}) >&2; exit 1")
    assert "a.c:3: error: no x\n" in result["stdout"]
    assert result["stderr"].startswith("a.c:3: error: no x\n")
    assert len(result["stdout"]) <= 30_000
