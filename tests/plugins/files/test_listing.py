import hashlib

import pytest

from support.files import write_files


@pytest.fixture
def call(host):
    return lambda task, **inputs: host.job("ComputerUse", task, **inputs).run()


def test_list_directory(root, call):
    write_files(root, {"b": "12", "d/a": "", ".hidden/.x": ""})
    listing = call("list_directory", directory=".")
    assert listing == {"files": ["b", ".hidden/.x", "d/a"], "directories": [".hidden", "d"]}
    flat = call("list_directory", directory=".", recursive=False, stats=True)
    assert (flat["files"], flat["stats"]["b"]["size"]) == (["b"], 2)


def test_the_hidden_folders_of_tools_are_named_and_opened_on_request(root, call):
    write_files(root, {".git/HEAD": "", ".venv/pyvenv.cfg": "", ".ruff_cache/CACHEDIR.TAG": ""})
    folders = [".git", ".ruff_cache", ".venv"]
    assert call("list_directory", directory=".") == {"files": [], "directories": folders, "unopened": folders}
    assert call("list_directory", directory=".venv")["files"] == [".venv/pyvenv.cfg"]


def test_a_linked_folder_does_not_pass_for_an_empty_one(root, call):
    write_files(root, {"store/a": "", "src/b": ""})
    (root / "src/data").symlink_to("../store")
    listing = call("list_directory", directory="src")
    assert listing == {"files": ["src/b"], "directories": ["src/data"], "unopened": ["src/data"]}


def test_a_long_listing_comes_in_pages(root, call):
    write_files(root, dict.fromkeys(names := [f"{n:04}" for n in range(1500)], ""))
    first, second = call("list_directory", directory="."), call("list_directory", directory=".", offset=1000)
    assert "offset=1000" in first["truncated"]
    assert (first["files"] + second["files"], "truncated" in second) == (names, False)


def test_file_stats(root, call):
    write_files(root, {"text": "a\nb", "binary": b"\0\n", "wide": "Ċ\nb\n".encode("utf-16")})
    wide = call("file_stats", file="wide")
    assert (wide["lines"], wide["binary"]) == (2, False)
    text = call("file_stats", file="text")
    assert [text[key] for key in ("type", "size", "lines", "binary")] == ["file", 3, 2, False]
    assert text["sha256"] == hashlib.sha256(b"a\nb").hexdigest()
    assert (call("file_stats", file="binary")["binary"], call("file_stats", file=".")["type"]) == (True, "directory")
