import json
from asyncio import run

import jsonschema
import pytest

from scouthost import ParameterError
from scouthost_delegate import TaskContract, agent_message, rlm
from support.delegation import delegate

pytestmark = pytest.mark.usefixtures("clock")

OBJECTIVE = {"components": ["crates", "cost"], "direction": "minimize", "target": "12 crates", "work_limit": 500}
CONTRACT = {
    "rules": ["Ship no café stock.\ntool: ComputerUse bash"],
    "hard_bounds": ["At most 20 kg a crate."],
    "targets": [],
    "references": [""],
    "assumptions": ["Weights are gross."],
    "output_meanings": {"weight": "kg, rounded up"},
    "objective": OBJECTIVE,
    "delivery": {"workspace": "shop", "files": [{"path": "pack.py", "dependencies": ["a.py"]}, {"path": "a.py"}]},
    "integration_owner": "parent",
    "activation_owner": "the user",
    "boundary_case": {"description": "An empty order.", "command": "touch ran"},
}


def test_a_child_is_shown_its_contract_which_grants_and_runs_nothing(root, host, model, nursery):
    model.script("Packed.")
    nursery.live(delegate(host, "start", prompt="Pack the order.", task_contract=CONTRACT, tools=[]))
    (request,) = model.requests
    prompt, _, label, contract, *guidance = request.prompt.split("\n")
    assert (prompt, json.loads(contract)) == ("Pack the order.", CONTRACT)
    assert "written by your parent" in label
    assert [line.split(":")[0] for line in guidance] == [f"- {section}" for section in CONTRACT]
    assert sorted(request.tools) == ["delegate_findings", "delegate_send", "delegate_send_result"]
    assert not (root / "ran").exists()


def test_a_contract_may_be_an_instance(model, nursery):
    model.script("Done.")
    child = run(rlm("Pack.", task_contract=TaskContract(rules=["Be brief."])))
    nursery.live({"rlm_child_id": child.rlm_child_id})
    assert '\n{"rules":["Be brief."]}\n' in model.requests[0].prompt


def test_the_schema_accepts_a_contract_and_no_unknown_field(host):
    schema = host.task("Delegate", "delegate_start").schema()
    jsonschema.validate({"prompt": "Pack.", "task_contract": CONTRACT}, schema)
    deep = {"delivery": {"workspace": "shop", "files": [{"path": "a", "size": 1}]}}
    with pytest.raises(jsonschema.ValidationError, match="size"):
        jsonschema.validate({"prompt": "Pack.", "task_contract": deep}, schema)


@pytest.mark.parametrize(
    ("contract", "path"),
    [
        ({"rule": []}, "rule"),
        ({"rules": "one"}, "rules"),
        ({"rules": None}, "rules"),
        ({"targets": ["a", 2]}, "targets[1]"),
        ({"output_meanings": {"weight": 3}}, "output_meanings.weight"),
        ({"objective": OBJECTIVE | {"direction": "up"}}, "objective.direction"),
        ({"objective": OBJECTIVE | {"target": None}}, "objective.target"),
        *(({"objective": OBJECTIVE | {"work_limit": bad}}, "objective.work_limit") for bad in (0, True, 1.5, 2**53)),
        ({"boundary_case": {"command": "x"}}, "boundary_case.description"),
        ({"delivery": {"workspace": "w"}}, "delivery.files"),
        ({"delivery": {"workspace": "w", "files": [{"path": 1}]}}, "delivery.files[0].path"),
        ({"delivery": {"workspace": "w", "files": [{"path": "a", "size": 1}]}}, "delivery.files[0].size"),
        ({"delivery": {"workspace": "w", "files": [{"path": "../a"}]}}, "delivery.files[0].path"),
        (
            {"delivery": {"workspace": "w", "files": [{"path": "a", "dependencies": ["b"]}]}},
            "delivery.files[0].dependencies[0]",
        ),
    ],
)
def test_a_faulty_contract_is_named_by_its_path_and_admits_nobody(nursery, contract, path):
    with pytest.raises(RuntimeError) as raised:
        run(rlm("Pack.", task_contract=contract))
    assert isinstance(raised.value, ParameterError)
    assert str(raised.value).split()[0].rstrip(":") == f"task_contract.{path}"
    assert (nursery.launches, run(rlm.list_subagents())) == ([], [])


@pytest.mark.parametrize(
    ("outcome", "path"),
    [
        ({"facts": [{"source": "a", "field": "b", "value": 0}]}, "facts[0].value"),
        ({"readiness": {"stage": "prepared"}}, "readiness.unmet"),
        ({"readiness": {"stage": "done", "unmet": []}}, "readiness.stage"),
        ({"artifacts": [{"path": "a", "hash": "b"}]}, "artifacts[0].hash"),
        ({"objective": {"values": [], "status": "best"}}, "objective.status"),
        ({"objective": {"values": [], "status": "optimal", "evaluated": -1}}, "objective.evaluated"),
    ],
)
def test_a_faulty_outcome_is_named_by_its_path(outcome, path):
    with pytest.raises(RuntimeError) as raised:
        run(agent_message.send_result("Done.", "", outcome=outcome))
    assert str(raised.value).split()[0] == f"outcome.{path}"


def test_what_is_no_dict_or_no_text_is_a_type_error():
    for call in (
        rlm("Pack.", task_contract="{}"),
        agent_message.send_result("Done.", "", outcome=[]),
        agent_message.send_result("Done.", {"a": 1}),
    ):
        with pytest.raises(TypeError):
            run(call)
