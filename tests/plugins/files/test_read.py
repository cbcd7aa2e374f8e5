import re
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scouthost import ParameterError

MARKER = r"\[cut at 50,000 characters; for the rest, read again with (.*)\]"


@pytest.fixture
def read(root, host):
    def run(content, **inputs):
        if content is not None:
            (root / "a").write_bytes(content if isinstance(content, bytes) else content.encode())
        return host.job("ComputerUse", "read", path="a", **inputs).run()

    return run


@given(st.text("ab\né\f\r"), st.integers(0, 5), st.integers(0, 5), st.none() | st.integers(0, 9), st.booleans())
def test_a_window_is_a_slice_of_the_lines(read, text, start, limit, chars, from_tail):
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    chosen = lines[::-1][start : start + limit][::-1] if from_tail else lines[start : start + limit]
    expected = re.sub(r"\r?\n\Z", "", "".join(chosen))
    if chars is not None:
        expected = expected[::-1][:chars][::-1] if from_tail else expected[:chars]
    assert read(text, start=start, limit=limit, chars=chars, file_end="tail" if from_tail else "head") == expected
    assert read(None) == text


@pytest.mark.parametrize("end", ["head", "tail"])
@pytest.mark.parametrize(
    "text", ["".join(f"línea {n}\n" for n in range(12_000)), "ab" + "é€" * 60_000 + "\nend"], ids=["lines", "one line"]
)
def test_following_the_markers_gives_the_whole_file(read, text, end):
    parts, inputs = [], {"file_end": end}
    while marker := re.search(MARKER, part := read(text, **inputs)):
        inputs = dict(item.split("=") for item in marker[1].split(", "))
        body = part.replace(f"{marker[0]}\n", "") if end == "tail" else part.replace(marker[0], "")
        parts.append(body[:-1] if end == "head" and len(body) > 50_000 else body)
    parts.append(part)
    assert len(parts) > 2
    assert "".join(parts if end == "head" else parts[::-1]) == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_numbered_lines(read, encoding):
    read("é\r\n\f\r\n\r\nlast".encode(encoding))
    assert read(None, line_numbers=True) == "1\té\r\n2\t\f\r\n3\t\r\n4\tlast"
    assert read(None, line_numbers=True, start=1, limit=1) == "2\t\f"
    assert read(None, line_numbers=True, file_end="tail", limit=2) == "3\t\r\n4\tlast"


@pytest.mark.parametrize("end", ["head", "tail"])
def test_numbers_count_toward_the_cut_and_go_on_after_it(read, end):
    text, inputs, lines = "".join(f"{n}\n" for n in range(1, 9001)), {"file_end": end}, []
    while inputs:
        part = read(text, line_numbers=True, **inputs)
        assert len(part) < 50_100
        lines += re.findall(r"(?m)^(\d+)\t\1$", part)
        marker = re.search(MARKER, part)
        inputs = marker and dict(item.split("=") for item in marker[1].split(", "))
    assert sorted(map(int, lines)) == list(range(1, 9001))


def test_the_ends_of_a_5_gb_file_take_constant_memory(root, read):
    with (root / "a").open("wb") as file:
        file.write(b"first\n" * 1000)
        file.seek(5 * 1024**3)
        file.write(b"\nbefore last\nlast\n")
    read(None, limit=1)
    tracemalloc.start()
    ends = read(None, limit=2), read(None, limit=1, start=1, file_end="tail"), len(read(None, file_end="tail"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ends[:2] == ("first\nfirst", "before last")
    assert ends[2] < 51_000
    assert peak < 8 * 1024**2


def test_other_encodings(read, host):
    assert (
        read("\ufeffé\n")
        == read("é\n".encode("utf-16"), encoding="utf-16")
        == read("é\n".encode("utf-16"))
        == read("\ufeffé\n".encode("utf-16-be"))
        == read(b"\xe9\n", encoding="cp1252")
        == "é\n"
    )
    job = host.job("ComputerUse", "read", path="a")
    assert job.run() == "\ufffd\n"
    assert "Pass encoding" in job.warnings[0]


@pytest.mark.parametrize(
    ("content", "inputs", "message"),
    [
        ("ab".encode("utf-16")[:-1], {}, "is not utf-16"),
        (b"\x89PNG\0", {}, "binary"),
        ("a", {"start": -1}, "negative"),
        ("a", {"encoding": "rot13"}, "not an encoding"),
        (None, {}, "does not exist"),
    ],
)
def test_refusals(read, content, inputs, message):
    with pytest.raises(ParameterError, match=message):
        read(content, **inputs)
