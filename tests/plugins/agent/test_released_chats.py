"""Chats that version 0.1.0 wrote open whole, and go on."""

import json
from pathlib import Path

import pytest

from support.files import write_files
from support.model_server import call

STORED = json.loads(Path(__file__).with_name("chats-0.1.0.json").read_bytes())
GENES = "KRAS\nreasoning: none\n"


@pytest.fixture(autouse=True)
def stored_chats(root):
    write_files(root, {name: text.encode() for name, text in STORED.items()})


def test_a_chat_file_goes_on_with_any_vendor(root, host, each_vendor):
    each_vendor.script(call("file_stats", file="talk"), "No more.")
    assert host.job("Agent", "ask", prompt="More?", chat="talk").run()["content"] == "No more."
    assert each_vendor.requests[0].messages == [
        ("user", "What is in genes.txt?"),
        ("assistant", "Looking."),
        ("tool", GENES),
        ("tool", "Error: path: none does not exist. Choose from: genes.txt, var."),
        ("assistant", "It has:\nreasoning: none\nshortened: no\nimage: no"),
        ("user", "More?"),
    ]
    assert (root / "talk").read_text().startswith(STORED["talk"])


def test_a_cortex_conversation_goes_on_with_its_brief(root, host, model):
    model.script("Yes.")
    host.job("Cortex", "cortex_continue", conversation="count", agent="default/exact", prompt="Sure?").run()
    brief = [("user", "Be exact."), ("assistant", "Be exact it is.")]
    conversation = [("user", "How many genes?"), ("tool", GENES), ("assistant", "One gene."), ("user", "Sure?")]
    assert model.requests[0].messages == [*brief, *conversation]
    name = "var/cortex/conversations/count"
    assert (root / name).read_text().startswith(STORED[name])
