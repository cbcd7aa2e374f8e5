"""A parent delegates with a contract; the child writes and reports; the parent stages the delivery and runs it."""

import asyncio
import json

import pytest

from scouthost_delegate import agent_message, bash, rlm
from support.delegation import cancel_children
from support.mcp import serve
from support.model_server import call, serve_model
from support.system import require

pytestmark = pytest.mark.slow

TALLY = "import sys\nfrom counting import words\n\nprint(words(sys.stdin.read()), 'words')\n"
COUNTING = "def words(text):\n    return len(text.split())\n"
CONTRACT = {
    "delivery": {
        "workspace": "workshop",
        "consumer_root": "kiosk",
        "mode": "python-script",
        "files": [{"path": "tally.py", "dependencies": ["counting.py"]}, {"path": "counting.py"}],
    },
    "integration_owner": "parent",
    "boundary_case": {"description": "With no input at all, it must count nothing."},
}
PROMPT = "Write a word counter in the workspace. Leave the kiosk alone."


def report(request):
    """The child's outcome rests on what its own trial run printed."""
    trial = json.loads(request.outputs[-1])
    outcome = {
        "facts": [{"source": "bash", "field": "stdout", "value": trial["stdout"].strip()}],
        "interpretations": ["The counter works in the workshop."],
        "artifacts": CONTRACT["delivery"]["files"],
        "readiness": {"stage": "prepared", "target": "kiosk", "owner": "parent", "unmet": ["staging"]},
    }
    return call("delegate_send_result", summary="The counter is written.", findings=str(trial), outcome=outcome)


@pytest.fixture(autouse=True)
def model(root, monkeypatch):
    require("bwrap")
    monkeypatch.chdir(root)
    with serve_model(monkeypatch) as server:
        files = {"tally.py": TALLY, "counting.py": COUNTING, "scratch.txt": "not for the kiosk"}
        server.script(
            [call("write", path=f"workshop/{name}", content=text) for name, text in files.items()],
            call("bash", cmd="echo a b c | python3 -B workshop/tally.py"),
            report,
            "Reported.",
        )
        yield server
        cancel_children(root)


def check_report(model, waited):
    assert json.dumps(CONTRACT, separators=(",", ":")) in model.requests[0].prompt
    assert waited["children"][0]["status"] == "completed"
    result, answer = waited["messages"]
    assert (result["outcome"]["facts"][0]["value"], answer["text"]) == ("3 words", "Reported.")
    assert result["outcome"]["readiness"]["stage"] == "prepared"
    return result["resultRef"]


def test_from_python(root, model):
    async def parent():
        child = await rlm(PROMPT, name="counter", task_contract=CONTRACT)
        reference = check_report(model, await rlm.wait(child, timeout=150))
        assert "'exit_status': 0" in await agent_message.findings(reference)
        assert not (root / "kiosk").exists()
        stage = rlm.workflow.stage_delivery(CONTRACT["delivery"], "kiosk")
        return await bash("python3 -B tally.py", cwd=stage.destination, mode="python-script")

    result = asyncio.run(parent())
    assert (result.exit_code, result.output, result.context.cwd) == (0, "0 words\n", str(root / "kiosk"))
    assert sorted(path.name for path in (root / "kiosk").iterdir()) == ["counting.py", "tally.py"]


def test_over_mcp_with_a_restart_in_between(root, model):
    served = ("--tool", "Delegate", "--tool", "ComputerUse write", "--tool", "ComputerUse bash")
    with serve(root, *served) as server:
        assert "ComputerUse delete" in server.error("delegate_start", prompt=PROMPT, tools=["ComputerUse delete"])
        server.call("delegate_start", prompt=PROMPT, name="counter", task_contract=CONTRACT)
    with serve(root, *served) as server:
        check_report(model, server.call("delegate_wait", child="counter", timeout=150))
        assert {name for name in model.requests[0].tools if not name.startswith("delegate_")} == {"write", "bash"}
        server.call("delegate_stage", delivery=CONTRACT["delivery"], destination="kiosk")
        job = server.call("delegate_bash", command="python3 tally.py", cwd="kiosk")["job"]
        result = server.call("delegate_bash_result", job=job, timeout=150)
    assert (result["exit_code"], result["output"]) == (0, "0 words\n")
