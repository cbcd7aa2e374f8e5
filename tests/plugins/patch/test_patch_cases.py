"""Model-labelled cases, each a tree, a patch, and the tree that must result or a refusal."""

import json
from pathlib import Path

import pytest

from scouthost import ParameterError
from support.files import tree, write_files
from support.patches import apply

CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_bytes().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case, host, root):
    write_files(root, {name: text.encode() for name, text in case["files"].items()})
    if case["kind"] == "dotdot":
        with pytest.raises(ParameterError):
            apply(host, case["patch"])
    else:
        assert apply(host, case["patch"])["applied"] == ("expect" in case)
    wanted = case.get("expect", case["files"])
    assert tree(root) == {name: text.encode() for name, text in wanted.items() if text is not None}
    assert list(root.parent.iterdir()) == [root]
