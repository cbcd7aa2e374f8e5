"""A name that only looks like a file's means that file, in every task."""

import pytest

from scouthost import AccessDenied, ParameterError
from support.files import tree, write_files
from support.patches import apply, envelope, update

STORED_AND_TYPED = [
    ("Shot 9.15\u202fAM.txt", "Shot 9.15 AM.txt"),
    ("menu\u0308.txt", "men\u00fc.txt"),
    ("caf\u00e9/Keeper’s log", "cafe\u0301/Keeper's log"),
]


@pytest.fixture
def call(host):
    return lambda task, **inputs: host.job("ComputerUse", task, **inputs).run()


@pytest.mark.parametrize(("stored", "typed"), STORED_AND_TYPED)
def test_it_is_read_and_changed_and_gets_no_twin(host, root, call, stored, typed):
    write_files(root, {stored: "a\n"})
    assert call("read", path=typed) == "a\n"
    assert call("write", path=typed, content="b\n").endswith(stored)
    assert apply(host, update("@@\n-b\n+c\n", typed))["applied"]
    assert not apply(host, envelope(f"*** Add File: {typed}\n+d\n"))["applied"]
    assert tree(root) == {stored: b"c\n"}


def test_a_new_file_goes_into_the_folder_that_looks_right(root, call):
    write_files(root, {"cafe\u0301/a": ""})
    call("write", path="caf\u00e9/new/b", content="")
    assert sorted(tree(root)) == ["cafe\u0301/a", "cafe\u0301/new/b"]


def test_a_patch_can_mend_a_names_spelling(host, root):
    write_files(root, {"a\u00a0b": "a\n"})
    apply(host, envelope("*** Update File: a\u00a0b\n*** Move to: a b\n@@\n-a\n+b\n"))
    assert tree(root) == {"a b": b"b\n"}


def test_several_that_look_the_same_are_spelled_out(root, call):
    write_files(root, {"a\u00a0b": "one", "a\u202fb": "two"})
    assert call("read", path="a\u202fb") == "two"
    with pytest.raises(ParameterError, match=r"'a\\u202fb'"):
        call("write", path="a b", content="")


def test_the_name_that_is_found_passes_the_access_policy(root, call):
    (root.parent / "secret").write_text("secret")
    (root / "a\u00a0b").symlink_to(root.parent / "secret")
    with pytest.raises(AccessDenied):
        call("read", path="a b")
