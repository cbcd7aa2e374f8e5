"""Stores that the user may read only in part, as when they are shared."""

import ctypes
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import pytest

from scouthost import ScouthostError
from support.cortex import Cortex
from support.files import write_files


def as_ordinary_user(check, root):
    """Run a check in a process that file modes bind, even if the tests run as root."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), initializer=drop_capabilities) as pool:
        pool.submit(check, root).result()


def drop_capabilities():
    if os.geteuid() == 0:
        version_3_of_this_process, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(version_3_of_this_process, none) == 0


def denied(path):
    return f"{path} cannot be read: Permission denied. Check its permissions."


def check_stores(root):
    cortex, theirs = Cortex(root), root.parent / "other/var/cortex/artifacts"
    assert cortex.rows() == [("closed", "current"), ("open", "current")]
    assert sorted(cortex.job.warnings) == [denied(theirs), denied(cortex.artifacts / "private")]
    assert cortex.found("word") == ["open"]
    assert f"artifacts/closed was not searched: {denied('var/cortex/artifacts/closed')}" in cortex.job.warnings
    assert (cortex.text("open"), cortex.job.warnings) == ("word", [denied(theirs)])
    with pytest.raises(ScouthostError, match=denied("closed")):
        cortex.read(name="closed")
    with pytest.raises(ScouthostError, match="you may not write to"):
        cortex.write(path="new", content="x")


def test_what_is_closed_is_named_and_the_rest_is_used(cortex, other, root):
    write_files(cortex.artifacts, dict.fromkeys(["open", "closed", "private/a"], "word"))
    write_files(other.artifacts, {"theirs": "word"})
    modes = {cortex.artifacts / "closed": 0, cortex.artifacts / "private": 0, other.artifacts: 0}
    for path, mode in (modes | {cortex.artifacts: 0o555}).items():
        path.chmod(mode)
    as_ordinary_user(check_stores, root)


def check_map_file(root):
    cortex = Cortex(root)
    with pytest.raises(ScouthostError, match=denied("cortex_path_map.yaml")):
        cortex.list()
    with pytest.raises(ScouthostError, match="use cortex_write"):
        cortex.host.job("ComputerUse", "write", path="var/cortex/artifacts/a", content="x").run()


def test_a_closed_map_file_leaves_the_store_protected(other, root):
    (root / "cortex_path_map.yaml").chmod(0)
    as_ordinary_user(check_map_file, root)
