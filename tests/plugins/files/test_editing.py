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


@pytest.mark.parametrize(
    ("before", "content", "after"),
    [
        (b"\xef\xbb\xbfa\r\nb\r\n", "é\nb\n", b"\xef\xbb\xbf\xc3\xa9\r\nb\r\n"),
        (b"\xef\xbb\xbfa\n", "\ufeffb\n", b"\xef\xbb\xbfb\n"),
        (b"a\r\nb\r\nc\n", "a\r\nadded\n", b"a\r\nadded\r\n"),
        (b"a\r\nb\nc\n", "a\r\nb\n", b"a\r\nb\n"),
        (b"\xfe\xff\0a\0\r\0\n", "b\n", b"\xfe\xff\0b\0\r\0\n"),
        (b"\0\r\n", "a\n", b"a\n"),
    ],
)
def test_a_write_keeps_the_form_of_the_file_unless_it_is_exact(root, call, before, content, after):
    write_files(root, {"a": before, "b": before})
    call("write", path="a", content=content)
    call("write", path="b", content=content, exact=True)
    assert tree(root) == {"a": after, "b": content.encode()}


def test_a_write_says_that_it_changed_the_encoding(root, host):
    write_files(root, {"a": b"caf\xe9 au lait"})
    job = host.job("ComputerUse", "write", path="a", content="thé")
    job.run()
    assert "is now UTF-8" in job.warnings[0]


@pytest.mark.parametrize(
    ("text", "selector", "difference"),
    [
        ("Bake.\r\n500\u00a0g", ".\n500 g", "line 2 has U+00A0 NO-BREAK SPACE where the selector has U+0020 SPACE"),
        ("it’s", "it's", "U+2019 RIGHT SINGLE QUOTATION MARK where the selector has U+0027"),
        ("a - b", "a – b", "U+002D HYPHEN-MINUS where the selector has U+2013 EN DASH"),
        ("max\u200b_size", "max_size", "U+200B ZERO WIDTH SPACE where"),
        ("cafe\u0301 noir", "caf\u00e9 noir", "U+0301 COMBINING ACUTE ACCENT where the selector has U+00E9"),
        ("size", "size\u200b", "has nothing where the selector has U+200B"),
        ("cafe noir", "caf\u00e9 noir", "copy the text exactly"),
    ],
)
def test_a_selector_that_only_looks_right_is_told_why(root, host, text, selector, difference):
    write_files(root, {"a": text.encode()})
    job = host.job("ComputerUse", "precise_edit", **edit("replace", selector, "x"))
    assert job.run()["matches"] == 0
    assert difference in job.failure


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
        ("a\r\nb".encode("utf-16"), edit("replace", "a\n", "é\n\n"), "é\r\n\r\nb".encode("utf-16")),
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
