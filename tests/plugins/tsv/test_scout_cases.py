"""Cases whose expected results were recorded from Ruby Scout."""

import json
from pathlib import Path

import pytest

from scouthost import ParameterError
from support.files import tree

CASES = [json.loads(line) for line in Path(__file__).with_name("scout_cases.jsonl").read_bytes().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_result_is_scouts(case, tsv, root):
    task, files, expected = case["task"].removeprefix("tsv_"), dict(case["files"]), case.get("expect")
    if case.get("error"):
        with pytest.raises(ParameterError):
            tsv(task, files, **case["inputs"])
    else:
        result = tsv(task, files, **case["inputs"]).result
        if "text" in expected:
            assert str(result) == expected["text"]
        else:
            assert {key: result[key] for key in expected} == expected
        if rewritten := expected if task == "edit" else case.get("after"):
            files[case["inputs"]["file"]] = rewritten["text"]
    assert tree(root) == {name: text.encode() for name, text in files.items()}
