import json
import os
from pathlib import Path

import pytest

from scouthost import AccessDenied, Caller, Host, ParameterError, TaskError
from support.files import write_files
from support.sandbox import (
    SERVER,
    background,
    bash,
    fetching,
    git,
    loopback_page,
    make_repository,
    until,
    user_settings,
    write_program,
)
from support.system import require

pytestmark = pytest.mark.slow

MODULES = Path(__file__).parents[2] / "node_modules"


@pytest.fixture
def chromium(home):
    """The real browser, in the home folder, and unable to look up any other host."""
    require("node")
    require(str(MODULES / ".bin/playwright"))
    rules = "--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'"
    return write_program(home / "browser/chromium", f'exec {require("chromium")} {rules} "$@"')


def playwright(root, **inputs):
    return Host(root).job("ComputerUse", "playwright", **inputs).run()


def test_inline_code_drives_the_browser_on_path(root, home, chromium, monkeypatch):
    make_repository(root, home, {"package.json": '{"type": "module"}'})
    monkeypatch.setenv("PATH", str(chromium.parent), prepend=os.pathsep)
    monkeypatch.setenv("NODE_PATH", str(MODULES))
    code = """test('heading', async ({ page }) => {
        await page.goto('');
        const text: string = await page.innerText('h1');
        expect(text).toBe('Served');
    });"""
    with loopback_page("<h1>Served</h1>") as url:
        result = playwright(root, url=url, code=code, trace=True, timeout=150)
    assert result["exit_status"] == 0, result
    assert json.loads((root / result["report_json"]).read_text())["stats"]["expected"] == 1
    assert result["html_index"] == f"{result['html_report_dir']}/index.html"
    assert list((root / result["results_dir"]).glob("artifacts/*/trace.zip"))
    assert result["results_dir"].startswith(".playwright/runs/")
    assert git(root, "status", "--short") == ""


def test_a_file_runs_alone_with_the_browser_of_the_setting(root, home, chromium):
    (root / "node_modules").symlink_to(MODULES)
    user_settings(home, 'chromium = "~/browser/chromium"')
    source = """
        const { test, expect } = require('@playwright/test');
        test('wanted one', async ({ page }) => {
            await page.goto(process.env.BASE_URL);
            expect(await page.title()).toBe('Other');
        });
        test('skipped one', async () => {});
    """
    write_files(root, {"e2e/my [page].js": source, "e2e/other.spec.js": "throw new Error('not this file')"})
    with loopback_page("<title>Served</title>") as url:
        result = playwright(root, url=url, file="e2e/my [page].js", extra_args="--grep 'wanted one'", timeout=150)
    assert result["exit_status"] == 1
    assert 'Received: "Served"' in result["stdout"], result
    stats = json.loads((root / result["report_json"]).read_text())["stats"]
    assert (stats["expected"], stats["unexpected"]) == (0, 1)


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        ({"code": None}, ParameterError, "Give code or file"),
        ({"url": "localhost:3000"}, ParameterError, "http://localhost:3000"),
        ({"extra_args": "--grep 'x"}, ParameterError, "quotes"),
        ({}, TaskError, "npm install -D @playwright/test"),
    ],
)
def test_refusals(root, monkeypatch, inputs, error, message):
    monkeypatch.delenv("NODE_PATH", raising=False)
    with pytest.raises(error, match=message):
        playwright(root, **{"url": "about:blank", "code": "1", **inputs})


def test_reports_do_not_follow_a_link_out_of_the_project(root, outside, chromium):
    (root / "node_modules").symlink_to(MODULES)
    (root / ".playwright").symlink_to(outside)
    with pytest.raises(AccessDenied):
        playwright(root, url="about:blank", code="1")
    assert os.listdir(outside) == ["data.txt"]


def test_a_model_without_the_network_reaches_a_background_server_and_nothing_else(root, home, chromium):
    (root / "node_modules").symlink_to(MODULES)
    user_settings(home, 'chromium = "~/browser/chromium"')
    write_files(root, {"index.html": "<title>Inside</title>"})
    model = Host(root, caller=Caller(client="test"))
    with background(model, SERVER), loopback_page("the machine's") as other:
        until(lambda: bash(root, fetching("http://127.0.0.1:8123"))["exit_status"] == 0)
        code = f"""test('both', async ({{ page }}) => {{
            await page.goto('');
            expect(await page.title()).toBe('Inside');
            await expect(page.goto('{other}')).rejects.toThrow(/CONNECTION_REFUSED/);
        }});"""
        for host in (model, Host(root)):
            result = host.job("ComputerUse", "playwright", url="http://127.0.0.1:8123", code=code, timeout=150).run()
            assert result["exit_status"] == 0, result
