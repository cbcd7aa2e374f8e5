"""Cases whose expected results were recorded from Ruby Scout. Those in which Scout is wrong are left out."""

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
            # Scout saves its own preamble, which states the default sep2. An edit here leaves that line as it was.
            text = rewritten["text"].replace(":sep2=|#", "") if task == "edit" else rewritten["text"]
            files[case["inputs"]["file"]] = text
    assert tree(root) == {name: text.encode() for name, text in files.items()}
