"""`remove` can be taken back."""

import subprocess

import pytest

from scouthost import AccessDenied, ParameterError
from support.files import write_files


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".removed" not in path.parts}


@pytest.mark.parametrize(("type", "name"), [("artifacts", "d/a"), ("briefs", "b"), ("conversations", "c")])
def test_restore_brings_back_every_byte(cortex, type, name):
    for text in ("one", "two"):
        cortex.write(path="d/a", content=text)
    cortex.brief(conversation="b", prompt="hello", agent="Worker")
    write_files(cortex.store, {"conversations/c": "user: hello"})
    before = contents(cortex.store)
    cortex.remove(type=type, name=name)
    assert cortex.rows(type) == []
    assert name not in cortex.found("o")
    with pytest.raises(ParameterError, match="It was removed: cortex_restore brings it back"):
        cortex.read(type=type, name=name)
    assert cortex.restore(type=type, name=name) == f"Brought back: {name} (:current)"
    assert contents(cortex.store) == before
    assert [path.name for path in (cortex.store / type / ".removed").iterdir()] == [".gitignore"]


def test_on_the_command_line_and_out_of_gits_sight(cortex, cli, root):
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    cortex.write(path="a", content="one")
    assert "cortex_restore brings a back" in cli("cortex", "remove", "--type", "artifacts", "--name", "a").stderr
    assert subprocess.run(["git", "status", "--porcelain"], cwd=root, check=True, capture_output=True).stdout == b""
    cli("cortex", "restore", "--name", "a")
    assert cortex.text("a") == "one"


def test_a_name_that_was_removed_twice_comes_back_newest_first_and_overwrites_nothing(cortex):
    for text in ("first", "second"):
        cortex.write(path="a", content=text)
        cortex.remove(type="artifacts", name="a")
    cortex.restore(name="a")
    with pytest.raises(ParameterError, match="Rename the new one"):
        cortex.restore(name="a")
    cortex.rename(type="artifacts", name="a", new_name="b")
    cortex.restore(name="a")
    assert (cortex.text("a"), cortex.text("b")) == ("first", "second")
    with pytest.raises(ParameterError, match="No artifact a has been removed"):
        cortex.restore(name="a")


def test_a_version_of_a_removed_artifact_comes_back_with_its_history(cortex):
    for text in ("one", "two"):
        cortex.write(path="a", content=text)
    cortex.remove(type="artifacts", name="a")
    with pytest.raises(ParameterError, match="no version 3"):
        cortex.restore(name="a", version=3)
    assert cortex.rows() == []
    cortex.restore(name="a", version=1)
    assert cortex.all_texts("a") == ["one", "two", "one"]


def test_another_store_gets_it_back_only_when_named(cortex, other):
    other.write(path="a", content="theirs")
    other.remove(type="artifacts", name="a")
    with pytest.raises(ParameterError, match="Give map=other"):
        cortex.restore(name="a")
    cortex.restore(name="a", map="other")
    assert other.text("a") == "theirs"


def test_nothing_goes_or_comes_through_a_link(cortex, root):
    cortex.write(path="a", content="x")
    outside = root.parent / "outside"
    write_files(outside, {"1/.name": "b", "1/b": "private"})
    (cortex.artifacts / ".removed").symlink_to(outside)
    with pytest.raises(AccessDenied, match="symbolic link"):
        cortex.remove(type="artifacts", name="a")
    with pytest.raises(ParameterError, match="has been removed"):
        cortex.restore(name="b")
    assert (cortex.rows(), (outside / "1/b").exists()) == ([("a", "current")], True)
