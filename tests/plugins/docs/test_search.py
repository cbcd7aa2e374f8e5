import os
import sys

import pytest

from scouthost import ParameterError
from support.files import write_files

GUIDE = """\
Opening words on wombats.

# Animals

## Feeding quokkas

They eat leaves.

```sh
# not a heading
feed_all --now
```

### In winter

Less. A quokka is mentioned here only in passing, among many other words that say little.

## Überblick

Feed them all.
"""


@pytest.fixture
def search(coder, root):
    write_files(root, {"docs/guide.md": GUIDE})
    return lambda query: [each["section"] for each in coder.help_search(query=query, repo="Demo")]


def test_a_hit_is_a_section_with_its_place_and_text(coder, search):
    (hit,) = coder.help_search(query="winter", repo="Demo")
    assert hit.pop("score") > 0
    assert hit == {
        "repo": "Demo",
        "document": "guide.md",
        "section": "Animals > Feeding quokkas > In winter",
        "line": 14,
        "text": GUIDE.splitlines()[15],
    }


def test_a_heading_outranks_a_mention_and_word_forms_match(search):
    assert search("QUOKKA") == ["Animals > Feeding quokkas", "Animals > Feeding quokkas > In winter"]


@pytest.mark.parametrize(
    ("query", "sections"),
    [
        ("wombat", [""]),
        ("überblick", ["Animals > Überblick"]),
        ("heading", ["Animals > Feeding quokkas"]),
        ("feed_all", ["Animals > Feeding quokkas"]),
        ('NEAR("wombat AND *: -zzz', [""]),
        ("zzz", []),
        ("what is in the wombat?", [""]),
    ],
)
def test_queries(search, query, sections):
    assert search(query) == sections


def test_every_source_is_searched_as_it_is_now(coder, search, root, gear):
    write_files(gear, {"research/zoo.md": "# Wombat\n" + "wombat " * 1000, "doc/bad.md": b"\xff"})
    first, second = coder.help_search(query="wombat")
    assert (first["repo"], first["document"], second["repo"]) == ("scout-gear", "research/zoo.md", "Demo")
    assert first["text"].endswith("[cut; help_get_repo_document gives the rest]")
    assert coder.job.warnings == ["Passed over: bad.md of scout-gear is not UTF-8 text. Save it as UTF-8."]
    (root / "docs/guide.md").unlink()
    assert search("wombat") == []


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("how do I write a task?", "@task"),
        ("how do I define an entity type?", "(Entity"),
        ("how do I write a plugin?", "@hookimpl"),
    ],
)
def test_the_manual_teaches_through_search_alone(coder, query, shown):
    hits = [each for each in coder.help_search(query=query, max_results=3) if each["repo"] == "scouthost"]
    assert any(shown in coder.help_get_repo_document(repo="scouthost", document=each["document"]) for each in hits)


@pytest.mark.parametrize("inputs", [{"query": " ?"}, {"query": "a", "max_results": 0}, {"query": "a", "repo": "zzz"}])
def test_bad_input(coder, inputs):
    with pytest.raises(ParameterError):
        coder.help_search(**inputs)


@pytest.mark.skipif(sys.platform == "darwin", reason="its file names must be UTF-8")
def test_a_document_whose_name_is_not_utf8_is_found_and_read(coder, root):
    write_files(root, {os.fsdecode(b"docs/caf\xe9.md"): "Espresso."})
    [hit] = coder.help_search(query="espresso", repo="Demo")
    assert hit["document"] == "caf\\xe9.md"
    assert coder.help_get_repo_document(repo="Demo", document=hit["document"]) == "Espresso."
