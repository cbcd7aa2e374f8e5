import json
import os
import threading
from asyncio import run
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import pytest

from scouthost import Host, ParameterError
from scouthost_delegate import agent_message
from scouthost_delegate.agents import messaging
from scouthost_delegate.identity import VARIABLE
from support.delegation import delegate, granted

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def packer(host, nursery):
    return delegate(host, "start", prompt="Pack.", name="packer", tools=[])


def test_a_report_is_a_capsule_with_its_findings_behind_a_reference(root, cli, nursery, packer):
    findings = "crate\tkg\r\n" + "é\t19\n" * 50_000
    outcome = {
        "facts": [{"source": "pack-check.log", "field": "crates", "value": "12"}],
        "interpretations": ["The order fits the van."],
        "readiness": {"stage": "prepared", "target": "depot", "owner": "parent", "unmet": ["loading list"]},
    }
    with nursery.acting_as(packer):
        receipt = run(agent_message.send_result("Packed, but not loaded.", findings, outcome=outcome))
    reference = {"sourceSessionId": packer["rlm_child_id"], "ref": receipt["id"], "field": "/data/findings"}
    assert (receipt["deliveryStatus"], receipt["resultRef"]) == ("delivered", reference)

    (report,) = json.loads(cli("delegate", "messages", "--json").stdout)["messages"]
    summary, _, label, claims = report["text"].split("\n")
    assert (summary, len(label), json.loads(claims)) == ("Packed, but not loaded.", 84, outcome)
    assert (report["from"], report["outcome"], report["resultRef"]) == ("packer", outcome, reference)
    assert run(agent_message.findings(reference)) == findings
    assert delegate(Host(root), "findings", ref=receipt["id"], offset=6, limit=2) == "kg"


def test_the_capsule_may_have_2000_characters_and_the_findings_a_mebibyte(nursery, packer):
    outcome = {"conflicts": ["é"]}
    room = 2000 - len('\n\n\n{"conflicts":["é"]}') - 84
    with nursery.acting_as(packer):
        run(agent_message.send_result("é" * room, "é" * 2**19, outcome=outcome))
        with pytest.raises(ValueError, match="2001 characters"):
            run(agent_message.send_result("é" * (room + 1), "", outcome=outcome))
        with pytest.raises(ValueError, match="over 1 MiB"):
            run(agent_message.send_result("Done.", "é" * 2**19 + "!"))
    assert [len(each["text"]) for each in run(agent_message.messages())] == [2000]


def test_reports_sent_at_once_are_all_kept_and_each_is_handed_over_once(root, host, nursery, packer):
    with nursery.acting_as(packer) as child, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: delegate(child, "send_result", summary="Weighed.", findings=str(n)), range(12)))
    with ThreadPoolExecutor(4) as pool:
        taken = [each for reply in pool.map(lambda _: delegate(host, "wait"), range(4)) for each in reply["messages"]]
    assert sorted(int(delegate(Host(root), "findings", ref=each["id"])) for each in taken) == list(range(12))
    assert delegate(host, "messages", sender="packer")["total"] == 12
    cited = {job for each in host.plugins.collect("scouthost_citations", host=host) for job in each.jobs}
    assert cited == set(host.jobs.ids("Delegate", "delegate_send_result"))


def test_only_relatives_are_reachable(host, nursery, packer):
    boss = delegate(host, "start", prompt="Plan.", name="boss")
    with nursery.acting_as(boss) as acting:
        helper = delegate(acting, "start", prompt="Count.", name="helper")
        listing = run(agent_message.list_agents())
        assert listing["current"] == {"name": "boss", "id": boss["rlm_child_id"], "depth": 1}
        entries = [(each["relationship"], each["name"], each["depth"]) for each in listing["entries"]]
        assert entries == [("parent", "root", 0), ("sibling", "packer", 1), ("child", "helper", 2)]
        secret = run(agent_message.send_result("For you.", "private", receiver_role="sibling", receiver_name="packer"))
        with pytest.raises(ValueError, match="Give receiver_name"):
            run(agent_message.send("Hello.", "child"))
        with pytest.raises(ParameterError, match="receiver_role must be"):
            run(agent_message.send_result("Done.", "", receiver_role="all"))
    with nursery.acting_as(helper):
        with pytest.raises(ValueError, match="no sibling packer"):
            run(agent_message.send("Hello.", "sibling", "packer"))
        with pytest.raises(ValueError, match="No findings"):
            run(agent_message.findings(secret["resultRef"]))
    with pytest.raises(ValueError, match="no child"):
        run(agent_message.send("Hello.", "child", helper["rlm_child_id"]))
    with pytest.raises(ValueError, match="Only a child has a parent"):
        run(agent_message.send("Hello."))


def test_a_broadcast_reports_each_failure(host, packer):
    gone = delegate(host, "start", prompt="Plan.", name="gone")
    delegate(host, "cancel", child="gone")
    first, second = run(agent_message.send("all", "Stop at noon."))["receipts"]
    assert (first["receiver"], first["deliveryStatus"]) == (packer["rlm_child_id"], "delivered")
    assert (second["receiver"], "cancelled" in second["error"]) == (gone["rlm_child_id"], True)


def test_a_caller_with_fewer_rights_cannot_wake_a_child(root, host, nursery):
    delegate(host, "start", prompt="Build.", name="builder", tools=["ComputerUse bash"])
    delegate(Host(root, allow_network=True), "start", prompt="Fetch.", name="fetcher", tools=[])
    for sender, name in [
        (granted(root, "Delegate"), "builder"),
        (granted(root, "Delegate", "ComputerUse bash cmd=make"), "builder"),
        (host, "fetcher"),
    ]:
        receipt = delegate(sender, "send", message="More.", receiver_role="child", receiver_name=name)
        assert (receipt["deliveryStatus"], "all its rights" in receipt["reason"]) == ("queued", True)
    assert len(nursery.launches) == 2


def test_an_edited_record_cannot_widen_a_childs_tools(root, host, nursery, packer):
    file = root / f"var/delegate/agents/{packer['rlm_child_id']}.json"
    with pytest.raises(ParameterError, match="read-only"):
        host.job("ComputerUse", "write", path=str(file), content="{}").run()
    file.write_text(json.dumps(json.loads(file.read_text()) | {"tools": ["ComputerUse bash"]}))
    assert run(agent_message.send("More.", "child", "packer"))["deliveryStatus"] == "queued"
    assert len(nursery.launches) == 1


def test_links_and_damage_in_the_store_are_named(root, home, host, nursery, packer):
    with nursery.acting_as(packer):
        ref = run(agent_message.send_result("Done.", "details"))["id"]
    (home / "private.txt").write_text("unseen")
    (findings := root / f"var/delegate/findings/{ref}.txt").unlink()
    findings.symlink_to(home / "private.txt")
    with pytest.raises(ParameterError, match="symbolic link"):
        run(agent_message.findings(ref))
    for content, message in [("{", "is damaged"), ("[]", "is damaged"), ('{"format": 2}', "newer scouthost")]:
        (root / f"var/delegate/inbox/root/{ref}.json").write_text(content)
        with pytest.raises(ParameterError, match=message):
            run(agent_message.messages())


def test_a_wait_that_sees_a_child_completed_has_its_answer_too(host, model, nursery, packer, monkeypatch):
    """The status and the answer are two files. This waits in the moment between their writes."""
    waits, has_begun = [], threading.Event()
    looks_at_children = messaging.busy_children

    def note_the_wait(family):
        if family.me == "root":
            has_begun.set()
            return []
        return looks_at_children(family)

    def wait_in_between(place, source, target):
        if "/inbox/root/" in str(target) and not waits:
            with monkeypatch.context() as patch:
                patch.delenv(VARIABLE)
                waits.append(pool.submit(delegate, host, "wait", child="packer"))
                has_begun.wait(100)
            wait(waits, timeout=0.2)
        place(source, target)

    model.script("Packed.")
    monkeypatch.setattr(messaging, "busy_children", note_the_wait)
    for name in ("link", "replace"):
        monkeypatch.setattr(os, name, partial(wait_in_between, getattr(os, name)))
    with ThreadPoolExecutor(1) as pool:
        nursery.live(packer)
    assert [each["text"] for each in waits[0].result()["messages"]] == ["Packed."]


def test_a_message_outlasts_a_turn_that_cannot_begin(host, model, nursery, packer, monkeypatch):
    def send(message):
        delegate(host, "send", message=message, receiver_role="child", receiver_name="packer")

    model.script("Packed.", "Done.")
    nursery.live(packer)
    send("Use the small crates.")
    monkeypatch.delenv("SCOUTHOST_MODEL")
    with pytest.raises(ParameterError, match="No model"):
        nursery.live(packer)
    monkeypatch.setenv("SCOUTHOST_MODEL", "scripted")
    send("Try again.")
    nursery.live(packer)
    assert [text.split("\n")[-1] for _, text in model.requests[-1].messages[-2:]] == [
        "Use the small crates.",
        "Try again.",
    ]


def test_a_key_in_a_prompt_or_a_message_is_not_stored(root, host, model, nursery):
    delegate(host, "start", prompt=f"Use {model.key}.", name="packer", tools=[])
    delegate(host, "send", message=f"Or {model.key}.", receiver_role="child", receiver_name="packer")
    stored = "".join(each.read_text() for each in root.rglob("*") if each.is_file())
    assert model.key not in stored
    assert "Use [key removed]." in stored
    assert "Or [key removed]." in stored
