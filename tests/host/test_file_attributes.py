"""A change keeps what a file has besides its content, and the host's records are closed to other users."""

import os
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

from scouthost import Host
from support.files import write_files
from support.system import require


def run(host, task, **inputs):
    job = host.job("ComputerUse", task, **inputs)
    job.run()
    return job


def set_acl(path, *arguments):
    subprocess.run([require("setfacl"), *arguments, path], check=True)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def attributes(path):
    extended = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return mode_of(path), path.stat().st_uid, path.stat().st_gid, extended


def decorate(path):
    """Give a path an ACL, an attribute and, where that is allowed, another owner. Return all that it then has."""
    set_acl(path, "-m", "u:4321:rwx,g::-,o::-")
    os.setxattr(path, "user.origin", b"lab")
    if os.getuid() == 0:
        os.chown(path, 1234, 5678)
    return attributes(path)


def test_a_replaced_file_keeps_its_attributes_through_undo(root, host):
    write_files(root, {"a": "old", "template": "copied"})
    expected = decorate(root / "a")
    run(host, "write", path="a", content="new")
    assert attributes(root / "a") == expected
    run(host, "copy", source="template", target="a", overwrite=True)
    assert attributes(root / "a") == expected
    for content in ("new", "old"):
        host.undo()
        assert ((root / "a").read_text(), attributes(root / "a")) == (content, expected)


def test_attributes_survive_a_move_and_the_undo_of_a_deletion(root, host):
    write_files(root, {"d/a": "old"})
    os.link(root / "d/a", root / "other-name")
    set_acl(root / "d", "-d", "-m", "u:4321:r")
    expected = [decorate(root / "d"), decorate(root / "d/a")]
    with host.change("move") as change:
        change.move("d", "e")
    assert [attributes(root / "e"), attributes(root / "e/a")] == expected
    run(host, "delete", file="e")
    host.undo()
    host.undo()
    assert [attributes(root / "d"), attributes(root / "d/a")] == expected


def test_a_file_on_another_file_system_keeps_its_acl(root):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other:
        (file := Path(other, "a")).write_text("old")
        set_acl(file, "-m", "u:4321:rw,g::-")
        expected = attributes(file)
        run(Host(root, allow_write=other), "write", path=str(file), content="new")
        assert (file.read_text(), attributes(file)) == ("new", expected)


def test_a_replaced_file_gains_no_acl_from_the_journal(root, host):
    write_files(root, {"secret": "old"})
    expected = attributes(root / "secret")
    set_acl(root, "-d", "-m", "u:4321:rw")
    run(host, "write", path="secret", content="new")
    assert attributes(root / "secret") == expected


@pytest.mark.parametrize("path", ["team/new", "team/deep/new"])
def test_a_new_file_gets_what_its_folder_hands_down(root, host, path):
    (root / "team").mkdir()
    decorate(root / "team")
    (root / "team").chmod(0o2770)
    set_acl(root / "team", "-d", "-m", "u:4321:rwx,o::-")
    (root / "team/by-hand").write_text("")
    run(host, "write", path=path, content="new")
    assert attributes(root / path) == attributes(root / "team/by-hand")


def test_other_hard_links_keep_their_content_and_the_job_says_so(root, host):
    write_files(root.parent, {"package-cache": "old"})
    os.link(root.parent / "package-cache", root / "a")
    assert run(host, "write", path="a", content="new").warnings == [
        "The other hard links of a keep the earlier content."
    ]
    assert ((root / "a").read_text(), (root.parent / "package-cache").read_text()) == ("new", "old")
    assert run(host, "write", path="a", content="newer").warnings == []


@pytest.mark.parametrize(("project", "records"), [(0o755, 0o700), (0o775, 0o770), (0o777, 0o777)], ids=oct)
def test_records_are_open_only_to_those_who_may_write_the_project(root, project, records):
    root.chmod(project)
    folders = [root / "var/jobs", root / "var/journal"]
    umask = os.umask(0)
    try:
        run(Host(root), "write", path="a", content="secret")
    finally:
        os.umask(umask)
    assert [mode_of(folder) for folder in folders] == [records, records]


def test_records_of_an_earlier_release_are_closed_too(root, cli):
    root.chmod(0o755)
    write_files(root, {"var/jobs/.gitignore": "*\n", "var/journal/.gitignore": "*\n"})
    folders = [root / "var/jobs", root / "var/journal"]
    for folder in folders:
        folder.chmod(0o755)
    cli("undo", "--list")
    assert [mode_of(folder) for folder in folders] == [0o700, 0o700]


def test_a_folder_behind_a_link_keeps_its_mode(root):
    (elsewhere := root.parent / "elsewhere").mkdir()
    elsewhere.chmod(0o755)
    (root / "var").mkdir()
    (root / "var/jobs").symlink_to(elsewhere)
    run(Host(root), "write", path="a", content="")
    assert mode_of(elsewhere) == 0o755
