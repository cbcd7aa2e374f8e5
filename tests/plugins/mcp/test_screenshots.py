"""`playwright`'s screenshots, from a real browser, and `python_repl`'s figures."""

import base64
import io
import os
from pathlib import Path

import pytest
from PIL import Image

from support.mcp import serve
from support.sandbox import loopback_page, write_program
from support.system import require, require_npm

CODE = """test('look', async ({ page }) => {
    await page.goto('');
    await page.screenshot({ path: 'shots/corner.png', clip: { x: 0, y: 0, width: 40, height: 30 } });
});"""


@pytest.mark.slow
def test_the_saved_screenshots_and_each_tests_last_view_are_shown(root, home, monkeypatch):
    require_npm("playwright")
    rules = "--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'"
    browser = write_program(home / "browser/chromium", f'exec {require("chromium")} {rules} "$@"')
    monkeypatch.setenv("PATH", str(browser.parent), prepend=os.pathsep)
    monkeypatch.setenv("NODE_PATH", str(Path(__file__).parents[2] / "node_modules"))
    page = loopback_page("<body style='background: rgb(0, 128, 0)'>")
    with page as url, serve(root, "--allow-network", "--wait", "0") as session:
        answer = session.raw("playwright", url=url, code=CODE, timeout=150)
    result = answer.structured_content["result"]
    assert (result["exit_status"], result["screenshots"][0]) == (0, "shots/corner.png")
    pictures = [Image.open(io.BytesIO(base64.b64decode(block.data))) for block in answer.content[2:]]
    assert [picture.size for picture in pictures] == [(40, 30), (1280, 720)]
    assert {picture.getpixel((20, 20)) for picture in pictures} == {(0, 128, 0)}


@pytest.mark.slow
def test_a_sessions_figures_are_shown(root):
    require("bwrap")
    code = "import matplotlib.pyplot as plt; plt.figure(facecolor='red').gca(); plt.figure(facecolor='blue').gca()"
    with serve(root) as session:
        answer = session.raw("python_repl", code=code)
        assert len(session.raw("python_repl", code="1").content) == 2
    pictures = [Image.open(io.BytesIO(base64.b64decode(block.data))) for block in answer.content[2:]]
    assert [picture.convert("RGB").getpixel((1, 1)) for picture in pictures] == [(255, 0, 0), (0, 0, 255)]
