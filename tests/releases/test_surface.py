"""A program written against a release keeps working: its names, arguments, hooks, tasks, settings and flags stay."""

from pathlib import Path

import pytest

from support.surface import read, surface

RECORDED = read(Path(__file__).with_name("surface.txt").read_text())


@pytest.fixture
def present(host):
    return surface(host)


def test_all_that_was_released_is_still_there(present):
    assert [name for name in RECORDED if name not in present] == []
    # What had to be given may become optional.
    gone = [
        (name, part)
        for name, parts in RECORDED.items()
        for part in parts
        if part not in present[name] and f"{part}?" not in present[name]
    ]
    assert gone == []
    newly_required = [
        (name, part)
        for name, parts in RECORDED.items()
        for part in present[name]
        if name.startswith(("python", "task")) and part not in parts and not set(part) & set("?=|")
    ]
    assert newly_required == []


def test_additions_are_deliberate(present):
    assert present == RECORDED, "Run `make surface`, and read what it adds: that must then be kept for good."
