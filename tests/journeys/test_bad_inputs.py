"""Every input of every task, missing, empty, mistyped, huge and non-ASCII, in a project whose path has spaces.

Any answer will do but a raw exception: a result, or an error in our own words.
"""

import re

import pytest

from support.files import write_files
from support.mcp import serve

pytestmark = pytest.mark.slow

FILES = {
    "t.tsv": "#id\tname\tsize\n1\tone\t5\n",
    "share/tasks/a.py": "from scouthost import task\n@task\ndef a() -> int:\n    return 1\n",
}
# Values with which a call gets past its other inputs. No value here or below is an address, so nothing is fetched.
USABLE = {
    "workflow": "ComputerUse",
    "task": "pwd",
    "embed_model": "none",
    "field": "name",
    "key": "1",
    "match_key": "id",
    "other_key": "id",
    "timeout": 1,
}
ALWAYS_GIVEN = ("embed_model", "timeout")
AWKWARD = {
    "string": ["", "é 𝄞\n\0{x}%s", "x" * 300_000],
    "integer": [-1, 10**30],
    "number": [-1, 1e308],
    "array": [[], ["", "é 𝄞"]],
    "object": [{"é": [None]}],
    "boolean": [],
}
RAW = r"\b[A-Za-z]+(Error|Exception): |Traceback|Internal"


def usable(task, name, schema):
    if name in USABLE:
        return USABLE[name]
    by_label = {"file": "t.tsv", "tsv": "t.tsv", "path": "t.tsv", "directory": "."}
    by_type = {"string": "a", "integer": 1, "number": 1, "boolean": False, "array": ["1"], "object": {}}
    return (
        schema["enum"][0] if "enum" in schema else by_label.get(task.inputs[name].type.label, by_type[schema["type"]])
    )


def calls(task):
    schema = task.schema()
    given = [name for name in schema["properties"] if name in (*schema.get("required", ()), *ALWAYS_GIVEN)]
    base = {name: usable(task, name, schema["properties"][name]) for name in given}
    for name, described in schema["properties"].items():
        if name in schema.get("required", ()):
            yield {other: value for other, value in base.items() if other != name}
        mistyped = {"a": 1} if described["type"] != "object" else 7
        for value in (mistyped, *AWKWARD[described["type"]]):
            yield base | {name: value}


def test_no_input_brings_out_a_raw_exception(tmp_path, host, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    (root := tmp_path / "my project é").mkdir()
    tasks = [task for workflow in host.catalog.installed.values() for task in workflow.tasks.values()]
    faults, count = [], 0
    with serve(root, "--all") as session:
        for task in tasks:
            for inputs in calls(task):
                write_files(root, FILES)
                answer, count = session.raw(task.name, **inputs), count + 1
                said = answer.structured_content.get("error", "")
                if "result" not in answer.structured_content and (re.search(RAW, said) or len(said) > 20_000):
                    faults.append(f"{task.name} { {k: str(v)[:20] for k, v in inputs.items()}!a}: {said[:200]!a}")
    assert count > 1000
    assert not faults, "\n".join(faults)
