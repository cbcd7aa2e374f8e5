import hashlib
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from scouthost import ParameterError
from support.files import tree, write_files


@pytest.fixture
def call(host):
    return lambda task, **inputs: host.job("ComputerUse", task, **inputs).run()


def edit(operation, selector, replacement, matches=1, **more):
    return {
        "path": "a",
        "operation": operation,
        "selector": selector,
        "replacement": replacement,
        "expect_matches": matches,
        **more,
    }


def test_write_copy_and_delete(root, call):
    assert call("write", path="d/é f", content=" x\r\n") == "success writing to ./d/é f"
    call("copy", source="d", target="e/twin")
    assert call("delete", file="d") == "deleted directory ./d"
    assert tree(root) == {"e/twin/é f": b" x\r\n"}
    assert call("delete", file="e/twin/é f") == "deleted file ./e/twin/é f"


def test_a_copy_overwrites_only_when_asked_and_wipes_nothing(root, call):
    write_files(root, {"from/a": "new", "to/a": "old", "to/b": "kept"})
    with pytest.raises(ParameterError, match="already exists"):
        call("copy", source="from", target="to")
    call("copy", source="from", target="to", overwrite=True)
    assert tree(root / "to") == {"a": b"new", "b": b"kept"}


@pytest.mark.parametrize(
    ("task", "inputs", "message"),
    [
        ("write", {"path": "d", "content": ""}, "is a directory"),
        ("write", {"path": "d/a/b", "content": ""}, "cannot be used"),
        ("write", {"path": "n/" + "x" * 300, "content": ""}, "too long"),
        ("copy", {"source": "a", "target": "backup/"}, "no final /"),
        ("delete", {"file": "none"}, "does not exist"),
        ("copy", {"source": "d", "target": "d/inside"}, "into itself"),
        ("copy", {"source": "d/a", "target": "d/a", "overwrite": True}, "onto or into itself"),
        ("copy", {"source": "a", "target": "d", "overwrite": True}, "is a folder"),
        ("precise_edit", edit("replace", "", "x"), "selector is empty"),
        ("precise_edit", edit("replace", "caf", "thé"), "not UTF-8"),
        ("precise_edit", edit("replace", "a", "b") | {"path": "none"}, "does not exist"),
    ],
)
def test_refusals_change_nothing(root, call, task, inputs, message):
    write_files(root, files := {"d/a": b"a", "a": b"caf\xe9"})
    with pytest.raises(ParameterError, match=message):
        call(task, **inputs)
    assert tree(root) == files


@pytest.mark.parametrize(
    ("before", "inputs", "after"),
    [
        (b"a.b a.b axb", edit("replace", "a.b", r"\1", 2), rb"\1 \1 axb"),
        (b"ab", edit("insert", "a", "-"), b"a-b"),
        (b"ab\n\n", edit("delete", "a", "ignored"), b"b\n\n"),
        (b"\xef\xbb\xbfa\r\nb\r\n", edit("replace", "a\nb", "x\ny\nz"), b"\xef\xbb\xbfx\r\ny\r\nz\r\n"),
        (b"caf\xe9 1", edit("replace", "1", "2"), b"caf\xe9 2"),
        (b"a", edit("replace", "z", "y", 0), b"a"),
    ],
)
def test_precise_edit(root, call, before, inputs, after):
    write_files(root, {"a": before})
    (root / "a").chmod(0o755)
    result = call("precise_edit", **inputs, expected_hash=hashlib.sha256(before).hexdigest())
    assert ((root / "a").read_bytes(), (root / "a").stat().st_mode & 0o777) == (after, 0o755)
    assert result["status"] == "updated"
    assert result["verification"] == {
        "changed": before != after,
        "hash": hashlib.sha256(after).hexdigest(),
        "bytes_before": len(before),
        "bytes_after": len(after),
    }


@pytest.mark.parametrize(
    ("more", "matches", "reason", "advice"),
    [({}, 2, "match_count_mismatch", "lines 1, 3"), ({"expected_hash": "0"}, 0, "hash_mismatch", "Read it again")],
)
def test_a_failed_precondition_is_a_failed_result(root, host, more, matches, reason, advice):
    write_files(root, {"a": "x\n\nx"})
    job = host.job("ComputerUse", "precise_edit", **edit("replace", "x", "y", **more))
    result = job.run()
    assert (result["status"], result["matches"]) == ("precondition_failed", matches)
    assert result["verification"] == {"changed": False, "reason": reason}
    assert advice in job.failure
    assert tree(root) == {"a": b"x\n\nx"}


@pytest.mark.parametrize(
    ("before", "replacement", "after", "reason"),
    [
        (b"x\nx\nx\n", "y\n", b"x\nx\nx\n", "ambiguous_match"),
        (b"x\nx\nx\n", "x\n", b"x\nx\n", None),
        (b"x\nx\nz\n", "y\n", b"y\nz\n", None),
    ],
)
def test_overlapping_matches_are_refused_if_the_choice_matters(root, host, before, replacement, after, reason):
    write_files(root, {"a": before})
    result = host.job("ComputerUse", "precise_edit", **edit("replace", "x\nx\n", replacement)).run()
    assert (tree(root), result["verification"].get("reason")) == ({"a": after}, reason)


def test_edits_at_the_same_time_lose_nothing(root, call):
    write_files(root, {"a": "start"})
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda n: call("precise_edit", **edit("insert", "start", f" {n}")), range(24)))
    assert sorted(map(int, (root / "a").read_text().split()[1:])) == list(range(24))


def test_pwd_and_current_time(root, call):
    assert call("pwd") == str(root)
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d [+-]\d{4}", call("current_time"))
