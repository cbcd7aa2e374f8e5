import os
import re
import time

import pytest

from scouthost import ParameterError
from support.files import write_files


def test_the_shape_of_a_list(cortex):
    write_files(cortex.store, {"conversations/talk": "user: hi\nassistant: ho", "artifacts/b": "bb", "artifacts/a": ""})
    assert re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d", "TIME", cortex.list(limit=1)) == (
        "conversations\t1/1 entry\n  #name\tmap\tmessages\tbytes\tmtime\n  talk\tcurrent\t2\t22\tTIME\n"
        "briefs\t0/0 entries\n  (none)\n"
        "artifacts\t1/2 entries\n  #name\tmap\tbytes\tmtime\tstate\n  a\tcurrent\t0\tTIME\twithout evidence\n"
        "  more: next_offset=1\n"
    )


def test_prefix_and_pages(cortex):
    write_files(cortex.artifacts, {f"claims/c{number:02}": "" for number in range(60)} | {"clay": "", "z/c": ""})
    assert len(cortex.rows(limit=0)) == 50
    assert [name for name, _ in cortex.rows(prefix="cla", offset=59)] == ["claims/c59", "clay"]
    assert len(cortex.rows(prefix="claims/c1")) == 10


def test_sidecars_never_show_but_their_lookalikes_do(cortex):
    for text in ("word old", "word new"):
        cortex.write(path="d/a.md", content=text)
    ordinary = ["a.info.md", "notes.files/x", "release.info"]
    hidden = [".meta/x", "d/.swp", "gone.files/history/20260101000000.1"]
    write_files(cortex.artifacts, dict.fromkeys(ordinary + hidden, "word"))
    assert [name for name, _ in cortex.rows()] == sorted(cortex.found("word")) == sorted([*ordinary, "d/a.md"])
    assert cortex.search(query="old") == 'No matches for "old"'


@pytest.mark.parametrize(
    ("type", "name"), [("artifacts", "a.files/x"), ("briefs", "a.files/x"), ("conversations", "a.info")]
)
def test_a_new_resource_never_takes_a_lookalike_for_its_sidecar(cortex, type, name):
    write_files(cortex.store / type, {name: "precious"})
    create = {
        "artifacts": lambda: cortex.write(path="a", content="x"),
        "briefs": lambda: cortex.brief(conversation="a", prompt="x", agent="default"),
        "conversations": lambda: cortex.turn(conversation="a", prompt="x"),
    }
    with pytest.raises(ParameterError, match=f"other {type} use it"):
        create[type]()
    assert cortex.rows(type) == [(name, "current")]


def test_a_name_is_free_again_when_only_hidden_remains_are_left(cortex):
    cortex.write(path="a", content="one")
    for name in ("a", "a.info"):
        (cortex.artifacts / name).unlink()
    assert cortex.write(path="a", content="two").endswith("v1)")


def test_a_strange_file_name_stays_on_its_row(cortex):
    write_files(cortex.artifacts, {"a\tb\nc": "word"})
    assert cortex.search(query="word") == "artifacts\ta\\tb\\nc\tcurrent\tword\twithout evidence"


def test_hits_are_ranked(cortex):
    filler = " filler" * 200
    ranked = {
        "z-tp53": f"TP53 binds MDM2{filler}",
        "y-often": f"TP53 binds MDM2. TP53 binds DNA.{filler}",
        "x-phrase": f"TP53 binds MDM2{filler}",
        "w-apart": f"MDM2 binds TP53{filler}",
        "v-long": f"MDM2 binds TP53{filler * 5}",
        "u-part": f"MDM2 binds TP53BP1{filler * 5}",
    }
    write_files(cortex.artifacts, ranked | {"a-one-term": "TP53"})
    assert cortex.found("tp53 BINDS") == list(ranked)
    assert cortex.found("tp53 binds", limit=2) == list(ranked)[:2]
    assert cortex.job.warnings == ["These are the best 2 of 6 matches. Add a word, or raise limit."]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Straße", "STRASSE"),
        ("ΟΔΟΣ", "οδος"),
        ("МОСКВА", "москва"),
        ("cafe\u0301", "CAFÉ"),
        ("ﬁbrosis", "Fibrosis"),
        ("İstanbul", "istanbul"),
        ("5 µM", "5\u00a0μm"),
        ("a (b.*", "(b.*"),
    ],
)
def test_case_is_folded_beyond_ascii(cortex, text, query):
    write_files(cortex.artifacts, {"a": f"{'ß' * 5000} {text}\n\n{'x' * 200}"})
    snippet = cortex.search(query=query).split("\t")[3]
    assert re.fullmatch(f"\\.\\.\\.ß{{77,79}} {re.escape(text)} x+\\.\\.\\.", snippet)


def test_a_quoted_phrase_that_finds_nothing_is_explained(cortex):
    write_files(cortex.artifacts, {"a": 'TP53 binds "MDM2"'})
    assert cortex.found('"TP53 binds"') == []
    assert "Leave them out" in cortex.job.warnings[0]
    assert (cortex.found('"MDM2"'), cortex.job.warnings) == (["a"], [])


def test_search_sees_changes_by_hand(cortex):
    write_files(cortex.artifacts, {"a": "apple", "b": "apple"})
    time.sleep(0.1)  # long enough for both to be cached
    assert cortex.found("apple") == ["a", "b"]
    status = (cortex.artifacts / "a").stat()
    write_files(cortex.artifacts, {"a": "lemon", "c": "apple"})
    os.utime(cortex.artifacts / "a", ns=(status.st_atime_ns, status.st_mtime_ns))
    (cortex.artifacts / "b").unlink()
    assert (cortex.found("apple"), cortex.found("lemon")) == (["c"], ["a"])


def test_chats_are_searched_by_message_and_type(cortex):
    write_files(cortex.store, {"conversations/c": "user: red\nassistant:\n\nred\n fox", "briefs/b": "user: Red Fox"})
    assert cortex.search(query="fox red", type="conversations") == "conversations\tc\tcurrent\t1:assistant: red fox"
    assert cortex.search(query="fox red", type="briefs") == "briefs\tb\tcurrent\t0:user: Red Fox"
    assert sorted(cortex.found("red")) == ["b", "c", "c"]


def test_what_cannot_be_searched_is_named(cortex):
    write_files(cortex.artifacts, {"old": "café".encode("latin-1"), "figure.png": b"\x89PNG\0\xff"})
    assert cortex.found("café") == []
    assert cortex.job.warnings == ["artifacts/old is not UTF-8, so a search may miss words in it. Save it as UTF-8."]
    with pytest.raises(ParameterError, match="query is empty"):
        cortex.search(query=" ")
