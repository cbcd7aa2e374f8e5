"""Results that clients pass on whole, and pictures that they show."""

import base64
import io
import json
import random
import re

import pytest
from mcp import types
from PIL import Image

from support.files import write_files
from support.mcp import serve
from support.plugins import install_plugin

PLUGIN = """
from pathlib import Path
from scouthost import *

@task(effect="read")
def repeat(context: Context, text: str, times: int, warnings: int = 0, failure: str = "") -> str:
    for number in range(warnings):
        context.warn(f"{number} " + "漢" * 5000)
    if failure:
        context.mark_failed(failure)
    return text * times

@task
def command() -> dict:
    return {"stdout": "line\\n" * 20_000, "exit_status": 3}

@task
def refuse() -> str:
    raise ParameterError("Cause. " + "\\x01" * 7000 + " Cure.")

@task
def plot(file: InputFile) -> Path:
    return file

@hookimpl
def scouthost_tasks():
    return [Workflow("ComputerUse", [repeat, command, refuse, plot])]

@hookimpl(wrapper=True)
def scouthost_call(call):
    if call.inputs.get("path") == "private.png":
        raise ParameterError("A guard refuses that.")
    return (yield)
"""
TEXTS = {
    "prose": "An ordinary line of a file, about this long.\n" * 2500,
    "escapes": '"\\\t\x01"\r\n' * 12_000,
    "wide": "漢字😀é\n" * 9_000,
    "one line": 'é"' * 40_000,
}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    root = tmp_path_factory.mktemp("results").resolve()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        install_plugin(tmp_path_factory.mktemp("site"), patch, "shapes", PLUGIN)
        with serve(root) as session:
            yield root, session


def passed_on_whole(answer):
    """The structured content, once the answer is known to be within each client's limit."""
    text = "\n".join(block.text for block in answer.content if block.type == "text")
    as_json = json.dumps(answer.structured_content, ensure_ascii=False)
    assert len(text) < (10_000 if answer.is_error else 40_000)
    assert len(as_json.encode()) < 40_000
    return answer.structured_content


def read_on(session, **inputs):
    """A file's text, got by doing as each marker says."""
    page = passed_on_whole(session.raw("read", **inputs))
    assert "truncated" not in page
    if not (marker := re.search(r"\[cut at .*; for the rest, read again with (.*)\]\Z", page["result"])):
        return page["result"]
    text = page["result"][: marker.start()]
    rest = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", marker[1])}
    if "start" not in rest:  # the cut lies within a line, and the marker has a line of its own
        text = text[:-1]
    return text + read_on(session, **inputs | {"start": 0, "offset": 0} | rest)


@pytest.mark.parametrize("kind", TEXTS)
def test_every_page_of_read_fits_and_together_they_are_the_file(served, kind):
    root, session = served
    (root / kind).write_bytes(TEXTS[kind].encode())
    assert read_on(session, path=kind) == TEXTS[kind]
    for options in ({"line_numbers": True}, {"file_end": "tail"}):
        assert "truncated" not in passed_on_whole(session.raw("read", path=kind, **options))


@pytest.mark.parametrize("kind", TEXTS)
def test_a_cut_result_says_how_to_get_exactly_the_rest(served, kind):
    session = served[1]
    reply = passed_on_whole(session.raw("repeat", text=TEXTS[kind], times=1))
    start, path, offset = re.fullmatch(
        r"(?s)(.*)\n\[cut after .*; for the rest, call read with path=(.*), offset=(\d+)\]", reply["result"]
    ).groups()
    assert (reply["truncated"], reply["path"]) == (True, path)
    assert path.endswith(reply["job"])
    assert start + read_on(session, path=path, offset=int(offset)) == TEXTS[kind]


def test_whatever_its_size_a_result_is_whole_or_marked(served):
    chance = random.Random(1)
    for _ in range(40):
        text = "".join(chance.choices('a"\n\x01é漢😀', k=3))
        inputs = {"text": text, "times": chance.randrange(8000), "warnings": chance.choice([0, 0, 1, 25])}
        reply = passed_on_whole(served[1].raw("repeat", **inputs, failure=chance.choice(["", "", "No.", "é" * 20_000])))
        assert reply.get("truncated") or reply["result"] == text * inputs["times"]
    assert served[1].call("repeat", text="a", times=38_000) == "a" * 38_000


def test_a_cut_keeps_an_exit_status_and_an_errors_cure(served):
    assert served[1].call("command").endswith('[among its fields: "exit_status": 3]')
    error = passed_on_whole(served[1].raw("refuse"))["error"]
    assert re.fullmatch(r"(?s)Cause\..*\[cut; whole in .*\.info\].*Cure\.", error)


def shown(answer):
    [block] = [block for block in answer.content if block.type == "image"]
    picture = Image.open(io.BytesIO(base64.b64decode(block.data)))
    assert (block.mime_type, len(block.data) < 1_000_000) == (f"image/{picture.format.lower()}", True)
    return picture


@pytest.mark.parametrize("format", ["png", "jpeg", "gif", "webp"])
def test_read_shows_a_picture(served, format):
    root, session = served
    Image.new("RGB", (30, 20), "white").save(root / "picture", format)
    answer = session.raw("read", path="picture")
    assert shown(answer).convert("RGB").getcolors() == [(600, (255, 255, 255))]
    assert (answer.is_error, answer.content[0].text) == (False, "picture is a picture of 30 x 20 pixels.")


def test_a_picture_is_scaled_turned_upright_and_put_on_white(served):
    root, session = served
    Image.new("RGBA", (4000, 100)).save(root / "wide.png")
    answer = session.raw("read", path="wide.png")
    assert (shown(answer).size, shown(answer).getpixel((0, 0))) == ((2000, 50), (255, 255, 255))
    assert answer.content[0].text.endswith("4000 x 100 pixels, shown at 2000 x 50.")
    Image.frombytes("RGB", (1300, 1300), random.Random(1).randbytes(3 * 1300**2)).save(root / "noise.jpg", quality=95)
    assert shown(session.raw("read", path="noise.jpg")).width > 800
    (turned := Image.Exif())[0x0112] = 6
    Image.new("RGB", (30, 20)).save(root / "turned.jpg", exif=turned)
    assert shown(session.raw("read", path="turned.jpg")).size == (20, 30)
    Image.new("I;16", (4, 4), 0x4000).save(root / "deep.png")
    assert shown(session.raw("read", path="deep.png")).getpixel((0, 0)) == (64, 64, 64)


def test_a_damaged_or_guarded_picture_is_refused(served):
    root, session = served
    Image.effect_noise((99, 99), 50).save(root / "private.png")
    (root / "half.png").write_bytes((root / "private.png").read_bytes()[:3000])
    write_files(root, {"other": "\0\0"})
    assert "A guard refuses" in session.error("read", path="private.png")
    assert "cannot be shown" in session.error("read", path="half.png")
    assert "is binary" in session.error("read", path="other")
    assert "cannot be shown" in session.reply("plot", file="half.png")["warnings"][0]


def test_a_result_that_is_a_picture_comes_with_its_path_unless_only_that_is_wanted(served):
    root, session = served
    Image.new("RGB", (8, 9)).save(root / "plot.png")
    answer = session.raw("plot", file="plot.png")
    assert shown(answer).size == (8, 9)
    assert answer.structured_content["result"] == str(root / "var/jobs" / answer.structured_content["job"])
    assert [block.type for block in session.raw("plot", file="plot.png", return_path=True).content] == ["text", "text"]


def test_codex_gets_a_picture_without_the_structured_content_that_would_hide_it(root):
    Image.new("RGB", (8, 9)).save(root / "plot.png")
    with serve(root, "--wait", "0", client_info=types.Implementation(name="codex-mcp-client", version="1")) as session:
        answer = session.raw("read", path="plot.png")
        assert (shown(answer).size, answer.structured_content) == ((8, 9), None)
        assert session.call("pwd") == str(root)
        assert "job_wait" not in session.tools()
