import io
import random

import pytest
from PIL import Image

from scouthost import AccessDenied, ParameterError
from scouthost_agent import Turn, read_chat
from support.files import write_files
from support.model_server import call, serve_model
from support.system import require

PLOTS = '''
    from scouthost import InputFile, Workflow, task

    @task
    def plot(file: InputFile) -> bytes:
        """Return a file's bytes."""
        return file.read_bytes()

    workflow = Workflow("Plots", [plot])
'''


def saved(image, format="PNG", **options):
    image.save(content := io.BytesIO(), format, **options)
    return content.getvalue()


RED = saved(Image.new("RGB", (8, 8), "red"))


def test_a_tools_picture_reaches_the_model_also_in_a_later_turn(root, host, model):
    write_files(root, {"workflow.py": PLOTS, "red": RED, "broken": RED[:50]})
    model.script([call("plot", file="red"), call("plot", file="broken")], "Red.", "Still red.", "Gone.")
    (job, _) = host.job("Agent", "ask", prompt="Look.", chat="talk", tools=["Plots"]).run()["jobs"]
    host.job("Agent", "ask", prompt="Sure?", chat="talk").run()
    assert model.requests[1].pictures == model.requests[2].pictures == [("image/png", RED)]
    assert "cannot be shown" in model.requests[1].outputs[1]

    host.jobs.read(job).path.unlink()
    host.job("Agent", "ask", prompt="And now?", chat="talk").run()
    assert model.requests[3].outputs[0].endswith("or is no longer there.]")


@pytest.mark.slow
def test_a_sessions_figure_reaches_the_model(host, model):
    require("bwrap")
    model.script(call("python_repl", code="import matplotlib.pyplot as plt; plt.plot([1, 2]); 6 * 7"), "A line.")
    host.job("Agent", "ask", prompt="Draw.", tools=["ComputerUse python_repl"]).run()
    assert [media_type for media_type, _ in model.requests[1].pictures] == ["image/png"]
    assert '"42"' in model.requests[1].outputs[0]


def test_read_shows_a_picture_as_it_is_at_each_call(root, host, each_model):
    blue = saved(Image.new("RGB", (8, 8), "blue"))
    write_files(root.parent, {"project/plot.png": RED, "private.png": RED})

    def redraw(request):
        write_files(root, {"plot.png": blue})
        return [call("read", path="plot.png"), call("read", path="../private.png")]

    each_model.script(call("read", path="plot.png"), redraw, "It turned blue.", "Yes.")
    host.job("Agent", "ask", prompt="Look.", chat="talk").run()
    assert [content for _, content in each_model.requests[2].pictures] == [RED, blue]
    assert "--allow-read" in each_model.requests[2].outputs[2]

    # A later turn must not pass the new picture off as the one that was read first.
    host.job("Agent", "ask", prompt="Sure?", chat="talk").run()
    assert [content for _, content in each_model.requests[3].pictures] == [blue]
    assert "has changed since" in each_model.requests[3].outputs[0]


def test_the_users_picture_is_shown_and_its_loss_does_not_end_the_chat(root, host, each_model):
    write_files(root, {"shot.png": RED, "talks/shot.png": b"another"})
    each_model.default = "Red."
    result = host.job("Agent", "ask", prompt="What?", chat="talks/one", images=["shot.png"]).run()
    assert read_chat(root / "talks/one")[:2] == [("image", "../shot.png"), ("user", "What?")]
    (root / "shot.png").unlink()
    Turn(host, read_chat(root / result["transcript"])[:-1]).run()
    host.job("Agent", "ask", prompt="More", chat="talks/one").run()
    assert [request.pictures for request in each_model.requests] == [[("image/png", RED)]] * 2 + [[]]


def test_pictures_are_made_fit_for_the_servers(root, model, answer):
    turned = Image.Exif()
    turned[0x0112] = 6
    frames = [Image.new("RGB", (8, 8), colour) for colour in ("red", "blue")]
    files = {
        "wide": saved(Image.new("L", (9000, 90))),
        "noise": saved(Image.frombytes("RGB", (1200, 1200), random.Random(1).randbytes(3 * 1200**2)), compress_level=0),
        "moving": saved(frames[0], "GIF", save_all=True, append_images=frames[1:]),
        "turned": saved(Image.new("RGB", (20, 10)), "JPEG", exif=turned),
        "deep": saved(Image.new("I;16", (4000, 2), 0x4000)),
        "named.png": saved(frames[0], "WEBP"),
    }
    write_files(root, files)
    model.script("ok")
    answer("".join(f"image: {name}\n" for name in files) + "Go")
    shown = [Image.open(io.BytesIO(content)) for _, content in model.requests[0].pictures]
    assert [image.size for image in shown] == [(2000, 20), (1200, 1200), (8, 8), (10, 20), (2000, 1), (8, 8)]
    assert shown[4].getpixel((0, 0)) == (64, 64, 64)


@pytest.mark.parametrize("vendor", ["openai", "ollama"])
def test_a_model_without_sight_is_told_what_it_misses(root, monkeypatch, answer, vendor):
    write_files(root, {"red": RED})
    with serve_model(monkeypatch, vendor) as model:
        model.takes_pictures = False
        model.script(call("pwd"), "I cannot see it.")
        answer("tool: ComputerUse pwd\nimage: red\nGo")
    assert all("picture is left out" in request.messages[0][1] for request in model.requests)
    assert len(model.refusals) == (vendor == "openai")


def test_a_chat_shows_only_pictures_that_tools_may_read(root, model, answer):
    write_files(root.parent, {"private": RED, "project/text": "no picture"})
    with pytest.raises(AccessDenied):
        answer("image: ../private\nGo")
    with pytest.raises(ParameterError, match=r"text cannot be shown.*Save it as PNG"):
        answer("image: text\nGo")
    with pytest.raises(ParameterError, match="names no file"):
        answer("image: missing\nGo")
    model.script("ok")
    answer('Go\nfunction_call: {"id":"1"}\nfunction_call_output: {"id":"1","image":"../private"}')
    assert model.requests[0].pictures == []
