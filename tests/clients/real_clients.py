"""The real Claude Code and Codex, set up by `--print-config` and driven by a scripted model. `./run` runs this."""

import base64
import io
import os
import re
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from support.client_model import serve_script
from support.files import write_files
from support.projects import write_workflow

PROGRAMS = Path(__file__).parent / "node_modules/.bin"
# Each client is told to give up after as long as the least patient one does. The job takes longer than that.
PATIENCE, JOB_SECONDS = 60, 70
LARGE = "".join(f'{number}\t"café" 漢字 \\ and some more words to fill a line\n' for number in range(6000))
SOURCE = f'''
from matplotlib.figure import Figure

@task
def simmer() -> str:
    """Take a long time, in silence."""
    time.sleep({JOB_SECONDS})
    return "tender"

@task
def chart(context: Context) -> Path:
    """Draw a line."""
    figure = Figure()
    figure.subplots().plot([1, 2])
    figure.savefig(context.files / "chart.png")
    return context.files / "chart.png"

@task(effect="read")
def model_name() -> str:
    """Give a variable that the client must pass on."""
    return os.environ["SCOUTHOST_MODEL"]
'''


def read_a_large_file():
    text, inputs = "", {"path": "large.txt"}
    while True:
        page = (yield "read", inputs).json()["result"]
        if not (marker := re.search(r"\[cut at .*read again with start=(\d+)\]$", page)):
            break
        text += page[: marker.start()]
        inputs = {"path": "large.txt", "start": int(marker[1])}
    assert text + page == LARGE


def see_pictures():
    [photo] = (yield "read", {"path": "photo.png"}).pictures
    picture = Image.open(io.BytesIO(base64.b64decode(photo)))
    assert (picture.width / picture.height, picture.convert("RGB").getpixel((9, 9))) == (2, (200, 30, 30))
    [figure] = (yield "call_tool", {"name": "chart"}).pictures
    assert Image.open(io.BytesIO(base64.b64decode(figure))).width > 300


def call_an_unlisted_tool():
    [best, *_] = (yield "find_tools", {"query": "sort a table"}).json()["result"]["tools"]
    assert (best["name"], "column" in best["inputSchema"]["properties"]) == ("tsv_sort", True)
    inputs = {"file": "sizes.tsv", "column": "Size"}
    answer = (yield "call_tool", {"name": best["name"], "arguments": inputs}).json()
    assert re.search(r"(?s)mouse.*whale", str(answer["result"]))
    assert (yield "call_tool", {"name": "model_name"}).json()["result"] == "passed-on"


def outlast_a_long_job():
    first = (yield "call_tool", {"name": "simmer"}).json()
    assert first["status"] == "running"
    assert (yield "job_wait", {"job": first["job"]}).json()["result"] == "tender"


def script():
    yield from read_a_large_file()
    yield from see_pictures()
    yield from call_an_unlisted_tool()
    yield from outlast_a_long_job()


def set_up_claude(root, home, settings, url):
    (root / ".mcp.json").write_text(settings)
    variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "scripted", "MCP_TOOL_TIMEOUT": str(PATIENCE * 1000)}
    variables |= dict.fromkeys(["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY"], "1")
    variables |= dict.fromkeys(["DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER"], "1")
    return [PROGRAMS / "claude", "--print", "Begin.", "--allowedTools", "mcp__scouthost", "--tools", ""], variables


def set_up_codex(root, home, settings, url):
    # Codex takes the limit of a result from the model's name. The last two lines join the server's table.
    whole = f"""
model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ apps = false, plugins = false }}
model_providers.scripted = {{ name = "scripted", base_url = "{url}/v1", wire_api = "responses" }}

{settings}
tool_timeout_sec = {PATIENCE}
default_tools_approval_mode = "approve"
"""
    write_files(home, {".codex/config.toml": whole})
    return [PROGRAMS / "codex", "exec", "--strict-config", "--skip-git-repo-check", "Begin."], {}


@pytest.mark.timeout(400)
@pytest.mark.parametrize(("client", "set_up"), [("claude-code", set_up_claude), ("codex", set_up_codex)])
def test_it_reads_a_large_file_sees_pictures_finds_a_tool_and_outlasts_a_job(root, home, cli, client, set_up):
    write_workflow(root, SOURCE)
    write_files(root, {"large.txt": LARGE, "sizes.tsv": "#Animal\tSize\nwhale\t30\nmouse\t1\n"})
    Image.new("RGB", (3000, 1500), (200, 30, 30)).save(root / "photo.png")
    settings = cli("mcp", "--all", "--print-config", client).stdout
    with serve_script(script()) as model:
        command, variables = set_up(root, home, settings, model.url)
        variables |= {"PATH": os.environ["PATH"], "HOME": str(home), "SCOUTHOST_MODEL": "passed-on"}
        ended = subprocess.run(
            command, cwd=root, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )
    assert model.fault is None, model.fault
    assert (ended.returncode, model.has_finished) == (0, True), ended.stdout + ended.stderr
    assert "These tools work in the project" in str(model.last_request)
    assert "tsv_sort" not in str(model.last_request["tools"])
