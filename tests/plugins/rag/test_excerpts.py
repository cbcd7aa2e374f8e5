import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scouthost import ParameterError
from scouthost_rag.splitting import Sizes, split

STRATEGIES = ["paragraph", "sentences", "sliding"]
TIDES = "The sea rises twice a day, and falls as often."
WINDS = "The wind blows from the west for most of the year."


@pytest.fixture
def excerpts(host):
    def texts(**inputs):
        job = host.job("ComputerUse", "excerpts", **inputs)
        ids = job.run()
        return [(job.record.files / id).read_text() for id in ids]

    return texts


def test_an_id_is_the_digest_of_its_file_and_duplicates_go(host):
    job = host.job("ComputerUse", "excerpts", text=f"{TIDES}\n\n{WINDS}\n\n{TIDES}")
    assert job.run() == [hashlib.sha256(text.encode()).hexdigest()[:32] for text in (TIDES, WINDS)]
    assert sorted(path.read_text() for path in job.record.files.iterdir()) == [TIDES, WINDS]


def test_short_pieces_and_listings_join_a_paragraph(excerpts):
    listing = "````\nif high:\n\n    sail()  # on the first tide after dawn\n```\n\nrest()\n````"
    pieces = [f"# Sea\n\n## Tides\n\nNote\n\n{TIDES}\n\n{listing}", f"{WINDS}\n\nMostly.", "# End"]
    assert excerpts(text="\n\n".join(pieces)) == pieces


def test_a_heading_joins_only_the_paragraph_below_it(excerpts):
    pieces = [f"# Tides\n\n{' '.join([TIDES] * 4)}", WINDS]
    assert excerpts(text="\n\n".join(pieces)) == pieces


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_long_run_is_windowed(excerpts, strategy):
    assert excerpts(text="a b c d e f g h", strategy=strategy, chunk_words=4, overlap=1) == [
        "a b c d",
        "d e f g",
        "g h",
    ]


def test_sentences_are_packed_whole(excerpts):
    text = "Ships sail. Gulls cry, e.g. at dawn! Is it wet? Yes.\n\nIt is."
    assert excerpts(text=text, strategy="sentences", chunk_words=7, overlap=0) == [
        "Ships sail. Gulls cry, e.g. at dawn!",
        "Is it wet? Yes.\n\nIt is.",
    ]


def test_text_without_spaces_is_split_too(excerpts):
    assert excerpts(text="灯台守は塔へ登る。", chunk_words=4, overlap=0) == ["灯台守は", "塔へ登る。"]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r")])
def test_a_file_as_people_save_it(excerpts, root, encoding, newline):
    (root / "a.md").write_text(f"# Café\n{TIDES}\n \n{WINDS}\n", encoding=encoding, newline=newline)
    assert excerpts(file="a.md") == [f"# Café\n{TIDES}", WINDS]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"text": TIDES, "chunk_words": 10}, r"overlap \(10\) must be less than chunk_words \(10\)"),
        ({"text": TIDES, "overlap": 60}, "must be less than"),
        ({"text": TIDES, "overlap": -1}, "0 or more"),
        ({"text": TIDES, "chunk_words": 0}, "1 or more"),
        ({"text": "a " * 20_000, "chunk_words": 10_000, "overlap": 9_999}, "lower overlap"),
        ({"text": "notes.md"}, "Give it as file"),
        ({"text": "caf\udce9 au lait"}, "not UTF-8"),
        ({"file": "latin.md"}, "not UTF-8"),
        ({"file": "latin.md", "text": TIDES}, "either text"),
        ({}, "either text"),
    ],
)
def test_bad_input(excerpts, root, inputs, message):
    (root / "latin.md").write_bytes(b"caf\xe9")
    with pytest.raises(ParameterError, match=message):
        excerpts(**inputs)


@pytest.mark.parametrize("strategy", STRATEGIES)
@given(
    gaps=st.lists(
        st.sampled_from([" ", " ", ". ", ": ", "\n", "\n\n", "\n# ", "\n\n### ", "\n```\n", "\n- ", "\n==\n"])
    ),
    size=st.integers(1, 12),
    data=st.data(),
)
def test_no_word_is_lost_and_no_excerpt_is_too_long(strategy, gaps, size, data):
    text = "".join(f"W{number}x{gap}" for number, gap in enumerate(gaps))
    found = split(text, strategy, Sizes(size, data.draw(st.integers(0, size - 1))))
    assert {word for each in found for word in each.text.split()} == set(text.split())
    assert all(each.text in text and 0 < len(each.text.split()) <= size for each in found)
