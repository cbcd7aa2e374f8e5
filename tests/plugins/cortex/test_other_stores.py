"""A change outside the project's own store needs its map named, and a model needs a grant as well."""

import pytest

from scouthost import AccessDenied, Caller, ParameterError
from support.cortex import Cortex, fingerprint
from support.files import write_files
from support.mcp import serve
from support.model_server import call

CHANGES = [
    ("write", {"path": "a", "content": "x"}),
    ("write", {"path": "a", "content": "x", "mode": "append"}),
    ("edit", {"name": "a", "find": "x", "replace": "y", "all": True}),
    ("restore", {"name": "a", "version": 1}),
    ("brief", {"conversation": "b", "prompt": "p", "agent": "default"}),
    ("turn", {"conversation": "c", "prompt": "p"}),
    ("rename", {"type": "briefs", "name": "b", "new_name": "z"}),
    ("remove", {"type": "conversations", "name": "c"}),
    ("move", {"type": "artifacts", "name": "a", "to": "current"}),
]


@pytest.mark.parametrize("map", ["user", "other", "lib"])
def test_another_store_changes_only_when_its_map_is_named(cortex, other, root, home, model, map):
    write_files(root.parent, {".git/HEAD": ""})
    store = {"user": home / ".scout", "other": other.host.root, "lib": root.parent}[map] / "var/cortex"
    write_files(store, {"artifacts/a": "theirs", "briefs/b": "user: hello", "conversations/c": "user: hello"})
    model.script("Hello.")
    client = Cortex(root, caller=Caller(client="editor"), allow_read=[store])
    before = fingerprint(store)
    for task, inputs in CHANGES:
        with pytest.raises(ParameterError, match=f"Give map={map} to change that copy, or map=current"):
            getattr(cortex, task)(**inputs)
        with pytest.raises(AccessDenied, match=f"--allow-write {store} "):
            getattr(client, task)(**inputs, map=map)
    assert fingerprint(store) == before

    for task, inputs in CHANGES:
        getattr(cortex, task)(**inputs, map=map)
    assert cortex.rows() == [("a", "current")]
    assert cortex.all_texts("a") == ["theirs", "x", "x\nx", "y\ny", "theirs", "theirs"]
    assert (cortex.rows("briefs"), cortex.rows("conversations")) == ([("z", map)], [])


def test_naming_current_starts_a_copy_of_the_projects_own(cortex, other):
    other.write(path="a", content="theirs")
    assert "[note] a exists in more than one path map" in cortex.write(path="a", content="ours", map="current")
    cortex.write(path="a", content="more", mode="append")
    assert (cortex.text("a"), other.all_texts("a")) == ("ours\nmore", ["theirs"])
    assert "1/1 version\n" in cortex.history(name="a", map="other")


def test_over_mcp_the_grant_opens_the_store_to_cortex_alone(root, home):
    store = home / ".scout/var/cortex"
    Cortex(root).write(path="ours", content="x")
    with serve(root) as server:
        assert f"--allow-write {store}" in server.error("cortex_write", path="a", content="x", map="user")
        assert f"--allow-write {store}" in server.error("cortex_move", type="artifacts", name="ours", to="user")
    assert not store.exists()
    with serve(root, "--allow-write", str(store)) as server:
        server.call("cortex_write", path="a", content="x", map="user")
        assert "map=user" in server.error("cortex_remove", type="artifacts", name="a")
        assert "use cortex_write" in server.error("write", path=str(store / "artifacts/a"), content="y")
    assert (store / "artifacts/a").read_text() == "x"


def test_an_agent_needs_the_grant_too(cortex, other, root, model):
    other.write(path="a", content="theirs")
    overwrite = call("cortex_write", path="a", content="x", map="other")
    model.script(overwrite, "Refused.", overwrite, "Done.")
    cortex.turn(conversation="c", prompt="Go")
    assert "--allow-write" in model.requests[1].outputs[0]
    assert other.text("a") == "theirs"
    Cortex(root, allow_write=[other.store]).turn(conversation="c", prompt="Go")
    assert other.text("a") == "x"
