"""Every input of every task, missing, empty, mistyped, huge and non-ASCII, by each door, in a path with spaces.

Any answer will do but a raw exception: a result, or an error in our own words.
"""

import json
import re

import pytest

from scouthost import Host, ScouthostError
from support.files import write_files
from support.mcp import serve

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


@pytest.fixture
def root(tmp_path):
    (folder := tmp_path.resolve() / "my project é").mkdir()
    return folder


# Each door is a function of a task and its inputs, and returns the error that a user would see, or "".


@pytest.fixture
def mcp_door(root):
    with serve(root, "--all") as session:

        def call(task, inputs):
            answer = session.raw(task.name, **inputs).structured_content
            return "" if "result" in answer else answer["error"]

        yield call


@pytest.fixture
def python_door(root):
    host = Host(root)

    def call(task, inputs):
        try:
            host.job(task.workflow, task.name, **inputs).run()
        except Exception as error:
            return str(error) if isinstance(error, ScouthostError) else f"Internal: {error!r}"
        return ""

    return call


@pytest.fixture
def cli_door(cli):
    def call(task, inputs):
        texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in inputs.items()}
        # No argument can hold a NUL, or be so long.
        piped = {name: inputs[name] for name, text in texts.items() if "\0" in text or len(text) > 100_000}
        options = [f"--{name}={text}" for name, text in texts.items() if name not in piped]
        command = ["workflow", "task", "--json", "--inputs", "-", task.workflow, task.name, *options]
        done = cli(*command, input=json.dumps(piped), status=None)
        if done.stdout:
            json.loads(done.stdout)
            return ""
        assert done.returncode in (1, 2), done.stderr
        return done.stderr[done.stderr.index("Error: ") :]

    return call


@pytest.mark.parametrize(
    "door",
    [
        pytest.param("mcp_door", marks=pytest.mark.slow),
        pytest.param("python_door", marks=pytest.mark.slow),
        pytest.param("cli_door", marks=[pytest.mark.exhaustive, pytest.mark.timeout(0)]),
    ],
)
def test_no_input_brings_out_a_raw_exception(door, root, host, monkeypatch, request):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    call = request.getfixturevalue(door)
    tasks = [task for workflow in host.catalog.installed.values() for task in workflow.tasks.values()]
    faults, count = [], 0
    for task in tasks:
        for inputs in calls(task):
            write_files(root, FILES)
            said, count = call(task, inputs), count + 1
            if re.search(RAW, said) or len(said) > 20_000:
                faults.append(f"{task.name} { {k: str(v)[:20] for k, v in inputs.items()}!a}: {said[:200]!a}")
    assert count > 1000
    assert not faults, "\n".join(faults)
