import difflib
import json
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scouthost import ParameterError
from support.files import write_files

TEXTS = st.text("ab é\n", max_size=6)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(["replace", "append", "hand", "restore", "rename"]), TEXTS), max_size=7))
def test_every_version_can_be_had_back(cortex, steps):
    name, expected, is_unrecorded = uuid.uuid4().hex, ["start"], False
    cortex.write(path=name, content="start")
    for step, text in steps:
        if step == "hand":
            if is_unrecorded or text == expected[-1]:
                continue
            (cortex.artifacts / name).write_text(text)
        elif step == "rename":
            cortex.rename(type="artifacts", name=name, new_name=(name := f"{name}x"))
            text = expected[-1]
        elif step == "restore":
            cortex.restore(name=name, version=(number := len(text) % len(expected) + 1))
            text = expected[number - 1]
        else:
            cortex.write(path=name, content=text, mode=step)
            text = f"{expected[-1]}\n{text}" if step == "append" and expected[-1] else text
        expected.append(text)
        is_unrecorded = step == "hand"
    assert cortex.all_texts(name) == expected
    info = (cortex.artifacts / f"{name}.info").read_text()
    assert info == json.dumps(json.loads(info), indent=2, ensure_ascii=False)


def test_the_list_of_versions(cortex):
    cortex.write(path="a", content="one", agent="Scribe")
    first = cortex.job.id
    cortex.write(path="a", content="two", mode="append", agent="tab\tbed")
    assert cortex.restore(name="a", version=1) == "Artifact restored: a (from v1, 3 bytes, v3)"
    cortex.rename(type="artifacts", name="a", new_name="b")

    title, columns, *rows = [line.split("\t") for line in cortex.history(name="b").splitlines()]
    assert title == ["b", "4/4 versions"]
    assert columns == ["#version", "timestamp", "mode", "bytes", "agent", "client", "job", "note"]
    assert [[row[0], *row[2:5], row[7]] for row in rows] == [
        ["4", "rename", "-", "-", "renamed from a"],
        ["3", "restore", "3", "-", "restored from v1"],
        ["2", "append", "7", "tab\\tbed", "-"],
        ["1", "replace", "3", "Scribe", "-"],
    ]
    assert rows[-1][6] == first
    assert cortex.history(name="b", offset=1, limit=2).endswith("more: next_offset=3")
    with pytest.raises(ParameterError, match="from 1 to 4"):
        cortex.restore(name="b", version=5)


def test_a_diff(cortex):
    cortex.write(path="a", content="one\ntwo\n")
    cortex.write(path="a", content="one\n2")
    cortex.restore(name="a", version=1)
    diff = "--- a\tv1\n+++ a\tv2\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n\\ No newline at end of file\n"
    assert cortex.history(name="a", from_version=1, to_version=2) == cortex.history(name="a", to_version=2) == diff
    assert "same content" in cortex.history(name="a", from_version=1)


@pytest.mark.parametrize("changed", [(0,), (29,), (10, 20), (12, 14)])
def test_a_diff_numbers_its_lines_in_the_whole_text(cortex, changed):
    before = [f"line {number}\n" for number in range(30)]
    after = ["new\nnewer\n" if number in changed else line for number, line in enumerate(before)]
    for lines in (before, after):
        cortex.write(path="a", content="".join(lines))
    expected = list(difflib.unified_diff(before, "".join(after).splitlines(keepends=True)))
    assert cortex.history(name="a", from_version=1).splitlines(keepends=True)[2:] == expected[2:]


def test_an_artifact_deleted_by_hand_comes_back(cortex):
    cortex.write(path="a", content="one")
    cortex.write(path="a", content="two", mode="append")
    (cortex.artifacts / "a").unlink()
    assert cortex.rows() == []
    with pytest.raises(ParameterError, match="cortex_restore"):
        cortex.read(name="a")
    cortex.restore(name="a", version=1)
    assert cortex.all_texts("a") == ["one", "one\ntwo", "one"]


def test_a_tampered_snapshot_is_not_passed_off_as_a_version(cortex):
    cortex.write(path="a", content="one")
    cortex.write(path="a", content="two")
    next((cortex.artifacts / "a.files/history").iterdir()).write_text("eno")
    with pytest.raises(ParameterError, match="no longer"):
        cortex.restore(name="a", version=1)
    assert cortex.text("a") == "two"


def ruby_version(mode, size, **more):
    return {"job": "Cortex/cortex_write/D", "agent": None, "mode": mode, "map": "current", "size": size, **more}


def test_a_ruby_store_opens_whole_and_keeps_its_unknown_keys(cortex):
    texts = [f"text {number}" for number in range(12)]
    info = {
        "operations": [{"kind": "read", "resource": {"version": 1, "digest": None}}],
        "versions": [
            ruby_version("replace", 2, checkpoint={"depth": 1.5}),
            *(ruby_version("append" if text == texts[0] else "replace", len(text)) for text in texts),
        ],
        "reviewed": {"by": "é"},
    }
    snapshots = {f"a.files/history/20260101000000.{at}": text for at, text in enumerate(texts[:-1], 1)}
    write_files(cortex.artifacts, {"a": texts[-1], "a.info": json.dumps(info), **snapshots})

    assert cortex.write(path="a", content="ours").endswith("v14)")
    assert cortex.all_texts("a") == ["te", *texts, "ours"]
    stored = json.loads((cortex.artifacts / "a.info").read_text())
    stored["versions"].pop()
    assert list(stored.items()) == list(info.items())


def test_a_ruby_version_whose_snapshot_is_gone_is_not_guessed(cortex):
    info = {"versions": [ruby_version("replace", 3), ruby_version("replace", 3)]}
    write_files(cortex.artifacts, {"a": "two", "a.info": json.dumps(info)})
    with pytest.raises(ParameterError, match="no longer"):
        cortex.read(name="a", version=1)


def test_a_ruby_digest_reveals_an_edit_by_hand(cortex):
    operations = [{"kind": "write", "resource": {"version": 1, "digest": "0" * 64}}]
    info = {"versions": [ruby_version("replace", 3)], "operations": operations}
    write_files(cortex.artifacts, {"a": "one", "a.info": json.dumps(info)})
    assert "\texternal\t" in cortex.history(name="a")
