"""A child's report, a watch and a detached run, as version 0.1.0 left them unread."""

import json
from pathlib import Path

import pytest

from support.delegation import delegate
from support.files import write_files

STORED = json.loads(Path(__file__).with_name("delegation-0.1.0.json").read_bytes())


@pytest.fixture(autouse=True)
def stored_project(root):
    write_files(root, {name: text.encode() for name, text in STORED.items()})


def test_the_childs_report_and_answer_are_handed_over(host):
    waited = delegate(host, "wait", timeout=0)
    report, answer = waited["messages"]
    assert ([child["status"] for child in waited["children"]], answer["text"]) == (["completed"], "Reported.")
    assert delegate(host, "findings", ref=report["resultRef"]["ref"]) == "There are 3 words."


def test_the_watchs_event_is_consumed_once(host):
    assert [event["state"] for event in delegate(host, "consume")["events"]] == ["succeeded"]
    assert delegate(host, "consume")["events"] == []


def test_the_detached_run_leads_to_its_result(cli):
    [path] = [name.removesuffix(".run") for name in STORED if name.endswith(".run")]
    assert Path(cli("job", "wait", path).stdout.strip()).read_text() == "success writing to ./a.txt"
