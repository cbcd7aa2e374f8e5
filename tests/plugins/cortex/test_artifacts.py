import hashlib
import json
import os
import re

import pytest

from scouthost import AccessDenied, ParameterError
from support.cortex import fingerprint, names_in
from support.files import write_files


def test_a_store_is_laid_out_as_ruby_lays_it_out(cortex):
    assert cortex.write(path=" claims/C42.md ", content="één") == "Artifact written: claims/C42.md (5 bytes, v1)"
    assert cortex.write(path="claims/C42.md", content="two", agent="Zoë").endswith("(3 bytes, v2)")

    assert (cortex.artifacts / "claims/C42.md").read_text() == "two"
    [snapshot] = (cortex.artifacts / "claims/C42.md.files/history").iterdir()
    assert re.fullmatch(r"\d{14}\.1", snapshot.name)
    assert snapshot.read_text() == "één"
    info = (cortex.artifacts / "claims/C42.md.info").read_text()
    assert info == json.dumps(json.loads(info), indent=2, ensure_ascii=False)
    version = cortex.versions("claims/C42.md")[1]
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", version["timestamp"])
    assert list(version.items()) == [
        ("job", cortex.job.id),
        ("agent", "Zoë"),
        ("mode", "replace"),
        ("map", "current"),
        ("timestamp", version["timestamp"]),
        ("size", 3),
        ("digest", hashlib.sha256(b"two").hexdigest()),
        ("snapshot", snapshot.name),
    ]
    assert os.listdir(cortex.artifacts) == ["claims"]


def test_the_same_append_is_never_replayed(cortex):
    for _ in range(3):
        cortex.write(path="log", content="x", mode="append")
    assert cortex.text("log") == "x\nx\nx"
    assert not (cortex.artifacts / "log.files/history").exists()


def test_an_edit_is_literal_and_counted(cortex):
    cortex.write(path="a", content="a.c abc\na.c")
    with pytest.raises(ParameterError, match="occurs 2 times in a, first on line 1 and last on line 2"):
        cortex.edit(name="a", find="a.c", replace="")
    assert cortex.edit(name="a", find="a.c", replace=r"\1\n", all=True) == (
        "Artifact edited: a (2 occurrences replaced, 13 bytes, v2)"
    )
    assert cortex.edit(name="a", find=" abc", replace="") == "Artifact edited: a (1 occurrence replaced, 9 bytes, v3)"
    assert cortex.text("a") == "\\1\\n\n\\1\\n"
    assert cortex.versions("a")[-1]["mode"] == "edit"


@pytest.mark.parametrize(
    ("name", "find", "message"),
    [
        ("notes.md", "", "find is empty"),
        ("notes.md", "b", "does not occur"),
        ("notes.md", "aa", "occurs 2 times"),
        ("note.md", "aaa", "Did you mean notes.md"),
    ],
)
def test_an_edit_does_not_guess(cortex, name, find, message):
    cortex.write(path="notes.md", content="aaa")
    with pytest.raises(ParameterError, match=message):
        cortex.edit(name=name, find=find, replace="x")
    assert cortex.all_texts("notes.md") == ["aaa"]


def test_changes_keep_line_endings_the_bom_and_the_mode(cortex):
    write_files(cortex.artifacts, {"a": b"\xef\xbb\xbfone\r\ntwo"})
    (cortex.artifacts / "a").chmod(0o640)
    cortex.edit(name="a", find="one\ntwo", replace="1\n2")
    cortex.write(path="a", content="3\n4", mode="append")
    assert (cortex.artifacts / "a").read_bytes() == b"\xef\xbb\xbf1\r\n2\r\n3\r\n4"
    assert (cortex.artifacts / "a").stat().st_mode & 0o777 == 0o640


def test_another_encoding_is_named_and_never_mixed_with_utf8(cortex):
    write_files(cortex.artifacts, {"old": "café".encode("latin-1"), "wide": "café".encode("utf-16")})
    assert "not UTF-8" in cortex.flags("old")[0]
    with pytest.raises(ParameterError, match="UTF-16"):
        cortex.read(name="wide")
    with pytest.raises(ParameterError, match="not UTF-8"):
        cortex.write(path="old", content="é", mode="append")
    cortex.write(path="old", content="new")
    cortex.restore(name="old", version=1)
    assert (cortex.artifacts / "old").read_bytes() == b"caf\xe9"


def test_expected_version(cortex):
    with pytest.raises(ParameterError, match="does not exist"):
        cortex.write(path="a", content="one", expected_version=1)
    cortex.write(path="a", content="one", expected_version=0)
    cortex.edit(name="a", find="one", replace="two", expected_version=1)
    for change in (
        lambda: cortex.write(path="a", content="x", expected_version=0),
        lambda: cortex.edit(name="a", find="two", replace="x", expected_version=1),
        lambda: cortex.restore(name="a", version=1, expected_version=3),
    ):
        with pytest.raises(ParameterError, match="is at version 2"):
            change()
    (cortex.artifacts / "a").write_text("owt")
    with pytest.raises(ParameterError, match=r"version 3 \(a change by hand\), not 2"):
        cortex.write(path="a", content="x", expected_version=2)
    assert cortex.all_texts("a") == ["one", "two", "owt"]


@pytest.mark.parametrize(
    "name",
    ["", " ", "/etc/x", "~/x", "../x", "a/../../x", "a//b", "a/", ".hidden", "a\tb", "a\nb", "a\0", "x" * 241],
)
def test_a_name_is_a_plain_relative_path(cortex, name):
    with pytest.raises(ParameterError, match="not a Cortex name"):
        cortex.write(path=name, content="x")
    assert not cortex.store.exists()


@pytest.mark.parametrize("name", ["a.md.info", "a.md.INFO", "a.md.files", "a.md.files/history/1", "future.info"])
def test_sidecar_names_are_reserved(cortex, name):
    cortex.write(path="a.md", content="one")
    cortex.write(path="b.md", content="two")
    before = fingerprint(cortex.store)
    with pytest.raises(ParameterError, match="reserved"):
        cortex.write(path=name, content="x")
    with pytest.raises(ParameterError, match="reserved"):
        cortex.rename(type="artifacts", name="b.md", new_name=name)
    with pytest.raises(ParameterError, match="no artifact"):
        cortex.remove(type="artifacts", name=name)
    assert fingerprint(cortex.store) == before


def test_an_ordinary_file_is_not_taken_for_a_sidecar(cortex):
    write_files(cortex.artifacts, {"package.info": '{"name": "mine"}'})
    with pytest.raises(ParameterError, match="another file has it"):
        cortex.write(path="package", content="x")
    assert cortex.text("package.info") == '{"name": "mine"}'


def test_a_resource_and_a_folder_cannot_share_a_name(cortex):
    cortex.write(path="a/b", content="x")
    for name, message in (("a", "is a folder"), ("a/b/c", "is a resource")):
        with pytest.raises(ParameterError, match=message):
            cortex.write(path=name, content="x")


@pytest.mark.parametrize("info", ["<<<<<<< HEAD", "[]", '{"versions": 3}'])
def test_a_damaged_sidecar_is_never_overwritten(cortex, info):
    write_files(cortex.artifacts, {"a": "text", "a.info": info})
    with pytest.raises(ParameterError, match=r"a\.info.*Mend it"):
        cortex.write(path="a", content="x")
    assert (cortex.artifacts / "a.info").read_text() == info
    assert cortex.text("a") == "text"
    assert cortex.flags("a")[0].startswith("[unchecked] The provenance")


def test_a_link_in_a_store_gives_no_access(cortex, root):
    write_files(root.parent, {"outside/secret": "classified", "project/README": "public"})
    cortex.artifacts.mkdir(parents=True)
    (cortex.artifacts / "leak").symlink_to(root.parent / "outside/secret")
    (cortex.artifacts / "out").symlink_to(root.parent / "outside")
    (cortex.artifacts / "readme").symlink_to(root / "README")
    assert cortex.rows() == [("readme", "current")]
    assert cortex.found("classified") == []
    assert cortex.text("readme") == "public"
    for attempt in (
        lambda: cortex.read(name="leak"),
        lambda: cortex.read(name="out/secret"),
        lambda: cortex.write(path="out/new", content="x"),
        lambda: cortex.write(path="readme", content="x"),
        lambda: cortex.remove(type="artifacts", name="out/secret"),
    ):
        with pytest.raises(AccessDenied):
            attempt()
    cortex.remove(type="artifacts", name="leak")
    assert names_in(root.parent / "outside") == ["secret"]


def test_file_tools_cannot_change_a_store_or_plant_a_map_file(cortex):
    for path in ("var/cortex/artifacts/a", "cortex_path_map.yaml", "etc/cortex_path_map.yaml"):
        with pytest.raises(AccessDenied, match="read-only"):
            cortex.host.job("ComputerUse", "write", path=path, content="x").run()


def test_reading_changes_nothing(cortex):
    cortex.list()
    assert not (cortex.host.root / "var").exists()
    cortex.write(path="a", content="one")
    (cortex.artifacts / "a").write_text("two")
    before = fingerprint(cortex.store)
    cortex.read(name="a")
    cortex.history(name="a", from_version=1)
    cortex.search(query="two")
    cortex.list()
    assert fingerprint(cortex.store) == before


def test_pages_of_lines(cortex):
    cortex.write(path="a", content="1\n2\f2\n3\n")
    cortex.write(path="empty", content="")
    assert cortex.read(name="a") == "# lines 1-3 of 3 (end)\n1\n2\f2\n3\n"
    assert cortex.read(name="a", start_line=2, lines=2) == "# lines 2-3 of 3 (end)\n2\f2\n3"
    assert cortex.read(name="empty") == "# lines 0-0 of 0 (end)"
    for inputs, message in (({"start_line": 4}, "past the end"), ({"lines": 0}, "from 1"), ({"last": 1}, "chat's")):
        with pytest.raises(ParameterError, match=message):
            cortex.read(name="a", **inputs)


def test_a_cut_page_continues_with_the_line_that_was_cut(cortex):
    cortex.write(path="a", content="\n".join(letter * 20_000 for letter in "abcd"))
    page = cortex.read(name="a")
    assert page.startswith("# lines 1-2 of 4 (next: 3)\n")
    assert page.endswith("c\n[truncated at 50000 chars]")
    assert cortex.read(name="a", start_line=3).startswith("# lines 3-4 of 4 (end)\n")


def test_a_file_past_the_limit_is_refused_but_can_be_managed(cortex):
    write_files(cortex.artifacts, {"big": "", "small": "word"})
    os.truncate(cortex.artifacts / "big", 65 << 20)
    with pytest.raises(ParameterError, match="over 64 MiB"):
        cortex.read(name="big")
    assert cortex.found("word") == ["small"]
    assert "big was not searched" in cortex.job.warnings[0]
    cortex.rename(type="artifacts", name="big", new_name="large")
    assert (cortex.artifacts / "large").stat().st_size == 65 << 20
