"""The server, as any HTTP client meets it. What needs a browser is in test_browser.py."""

import html
import os
import re
import socket
import subprocess

import pytest

from scouthost import Host
from support.cli import SCOUTHOST
from support.files import write_files
from support.projects import write_workflow
from support.site import Served, at_home, claim, serve_site
from support.system import wait_until

MARKUP = "<img src=x onerror=alert(1)>"
ODD_NAME = "a b&c#d?e%20é.md"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("web").resolve() / "project"
    files = {"data.txt": "1\n", "page.html": "<p>Hi", "code.js": "alert(1)", "../outside.txt": "private"}
    write_files(root, files | {"cells.csv": f"name,size\n{MARKUP},9\nb,\nc,10\n", "ragged.csv": "a,b\n1,2\n3,4,5\n"})
    (root / "link.txt").symlink_to(root.parent / "outside.txt")
    (root / os.fsdecode(b"caf\xe9.txt")).write_text("coffee")
    write_workflow(root, "Path('loaded').touch()\n@task\ndef one() -> int:\n    return 1\n")
    return root


@pytest.fixture(scope="module")
def site(project, tmp_path_factory):
    with at_home(tmp_path_factory.mktemp("home")):
        host = Host(project)
        claim(host, ODD_NAME, f"Café {MARKUP} [x](javascript:alert(1)) ![y](http://elsewhere.invalid/y)", "data.txt")
        claim(host, "plain.md", "Nothing.")
        (project / "var/cortex/artifacts/link.md").symlink_to(project.parent / "outside.txt")
        with serve_site(project) as served:
            yield served


def links_in(answer, start):
    return [html.unescape(link) for link in re.findall(rf'href="({re.escape(start)}[^"]*)"', answer.text)]


def test_the_token_becomes_a_cookie_and_leaves_the_address(site):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{43}", site.address)
    answer = site.ask(f"/claims?token={site.token}&q=x", Cookie="")
    assert (answer.status, answer.headers["Location"]) == (303, "/claims?q=x")
    assert answer.headers["Set-Cookie"].startswith(f"scouthost-{site.port}={site.token}; HttpOnly")
    assert site.ask(f"//elsewhere.invalid/?token={site.token}").headers["Location"] == "/elsewhere.invalid/"


@pytest.mark.parametrize("path", ["/", "/static/site.css", "/raw?path=data.txt", "/nowhere", "/?token=%C3%A9"])
def test_every_request_needs_the_token(site, path):
    assert site.ask(path, Cookie="").status == 401
    assert site.ask(path, Cookie=f"scouthost-{site.port}=wrong").status == 401


def test_requests_for_another_host_or_from_another_page_change_nothing(site, project):
    form, path = {"path": "made.txt", "content": "x"}, "/tasks/ComputerUse/write"
    assert site.ask("/", Host=f"elsewhere.invalid:{site.port}").status == 403
    for origin in ("http://elsewhere.invalid", "http://127.0.0.1:1", "null"):
        assert site.ask(path, form, Origin=origin).status == 403
    assert site.ask(path, form, Sec_Fetch_Site="same-site").status == 403
    assert site.ask(f"{path}?path=made.txt&content=x").status == 200
    for action in ("/refresh", "/changes/1/undo", "/changes/undo", "/cancel/a/b/c", "/runs/1/cancel"):
        assert site.ask(action).status == 405
    assert not (project / "made.txt").exists()
    assert site.ask(path, form, Origin=site.origin).status == 303
    wait_until((project / "made.txt").exists)


def test_pages_may_load_nothing_from_elsewhere_and_project_files_no_script(site):
    policy = site.ask("/nowhere").headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'; script-src 'self';")
    assert "unsafe" not in policy
    assert site.ask("/raw?path=page.html").headers["Content-Security-Policy"].startswith("sandbox; default-src 'none'")
    script = site.ask("/raw?path=code.js").headers
    assert (script["Content-Type"], script["X-Content-Type-Options"]) == ("application/octet-stream", "nosniff")


@pytest.mark.parametrize(
    "path",
    [
        "/raw?path=../outside.txt",
        "/raw?path=link.txt",
        "/file?path=link.txt",
        "/conversation?path=../outside.txt",
        "/claims/link.md",
        "/claims/../../../../outside.txt",
        "/jobs/../../../outside.txt",
    ],
)
def test_nothing_is_shown_that_tools_may_not_read(site, path):
    answer = site.ask(path)
    assert answer.status in (403, 404)
    assert "private" not in answer.text


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/claims/none.md", 404, "There is no claim none.md"),
        ("/claims/plain.md?version=7", 400, "has no version 7"),
        ("/jobs/A/b/c", 404, "There is no job"),
        ("/jobs?page=two", 400, "page must be a whole number"),
        ("/changes/999", 404, "There is no change 999"),
        ("/file?path=none.txt", 404, "There is no file none.txt"),
        ("/raw?path=a%00b", 400, "notice error"),
        ("/raw?path=var", 400, "is a folder"),
        ("/runs/none", 404, "among the jobs"),
        ("/tasks/ComputerUse/wirte", 400, "Did you mean write"),
    ],
)
def test_a_wrong_address_gets_its_cause(site, path, status, message):
    answer = site.ask(path)
    assert (answer.status, message in answer.text) == (status, True)


def test_odd_names_have_links_that_work_and_texts_stay_text(site):
    (link,) = links_in(site.visit("/claims?q=CAFE%CC%81"), "/claims/")
    page = site.visit(link).text
    assert f"<h1>{html.escape(ODD_NAME)}</h1>" in page
    assert html.escape(MARKUP) in page
    assert not re.search(r'<img src=("http|x)|href="javascript', page)
    (link,) = links_in(site.visit("/file"), "/file?path=./caf")
    assert "coffee" in site.visit(link).text


def test_a_table_sorts_numbers_as_numbers_with_missing_ones_last(site):
    def sizes(query):
        page = site.visit(f"/file?path=cells.csv&{query}").text
        assert html.escape(MARKUP) in page
        return re.findall(r'<td class="right">(?:<i[^>]*>)?(\w+)', page)

    assert sizes("page=5") == ["9", "null", "10"]
    assert sizes("sort=size") == ["9", "10", "null"]
    assert sizes("sort=size&descending=1") == ["10", "9", "null"]
    assert re.search(r'(?s)class="cause pad">[^<]*ragged.csv.*3,4,5', site.visit("/file?path=ragged.csv").text)


def test_a_claim_is_stale_on_the_next_page_after_its_evidence_changes(site, project):
    assert links_in(site.visit("/claims?state=stale"), "/claims/") == []
    (project / "data.txt").write_text("22\n")
    assert "file data.txt has changed" in site.visit("/").text
    assert len(links_in(site.visit("/claims?state=stale"), "/claims/")) == 1


def test_project_code_needs_the_flag(site, project):
    cure = "Start scouthost with --allow-code"
    assert cure in site.visit("/tasks").text
    refusal = site.ask("/tasks/W/one", {})
    assert (refusal.status, cure in refusal.text) == (403, True)
    assert cure in site.visit("/tasks/ScoutCoder/run_task", {"workflow": "W", "task": "one"}).text
    assert not (project / "loaded").exists()


def test_a_form_keeps_what_was_typed_and_puts_each_error_by_its_field(site):
    page = site.ask("/tasks/ComputerUse/read", {"path": "none.txt", "start": "x", "limit": "3"})
    assert page.status == 400
    assert re.findall(r'name="(\w+)"[^>]*aria-invalid', page.text) == ["path", "start"]
    assert re.search(r'name="limit"[^>]*value="3"', page.text)
    outside = site.ask("/tasks/ComputerUse/read", {"path": "../outside.txt"})
    assert re.findall(r'name="(\w+)"[^>]*aria-invalid', outside.text) == ["path"]


def test_every_installed_task_has_a_form(site):
    forms = links_in(site.visit("/tasks"), "/tasks/")
    assert len(forms) > 50
    assert [form for form in forms if site.ask(form).status != 200] == []


def test_an_undo_made_elsewhere_shows_at_once(site, project):
    host = Host(project)
    host.job("ComputerUse", "write", path="later.txt", content="x").run()
    number = max(host.journal.numbers())
    assert f'action="/changes/{number}/undo"' in site.visit("/changes").text
    host.undo()
    assert f'action="/changes/{number}/undo"' not in site.visit("/changes").text
    assert "is already undone" in site.ask(f"/changes/{number}/undo", {}).text


def test_a_section_needs_its_plugin_and_tasks_still_run(root):
    off = ("cortex", "jobs", "agent", "tsv")
    write_files(root, {"plugins.toml": "".join(f"[plugins.{name}]\nenabled = false\n" for name in off), "t.csv": "a,b"})
    with serve_site(root) as site:
        home = site.visit("/")
        assert re.findall(r'<a href="/\w*"[^>]*>(\w+)</a>', home.text) == ["Home", "Changes", "Tasks"]
        assert "Nothing has happened here yet" in home.text
        assert [site.ask(path).status for path in ("/claims", "/jobs", "/conversations")] == [404] * 3
        assert "Result" in site.visit("/tasks/ComputerUse/write", {"path": "a.txt", "content": "1\r\n2"}).text
        assert (root / "a.txt").read_bytes() == b"1\n2"
        assert "a,b" in site.visit("/file?path=t.csv").text
        assert "Undone: a.txt" in site.visit("/changes/1/undo", {}).text


def test_a_port_that_is_taken_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Cannot listen on port {port}" in cli("web", "--port", port, "--no-open", status=2).stderr


@pytest.mark.slow
def test_the_browser_is_given_a_token_that_works_once(root):
    write_files(root, {"browser": '#!/bin/sh\necho "$1" > opening && mv opening opened\n'})
    (root / "browser").chmod(0o755)
    environment = os.environ | {"BROWSER": str(root / "browser")}
    with subprocess.Popen([SCOUTHOST, "web", "--port", "0"], cwd=root, env=environment, stdout=-1, text=True) as server:
        try:
            site = Served(server.stdout.readline().strip(), server)
            wait_until((root / "opened").exists)
            path = (root / "opened").read_text().strip().removeprefix(site.origin)
            assert site.token not in path
            assert [site.ask(path, Cookie="").status for _ in range(2)] == [303, 401]
        finally:
            server.terminate()


@pytest.mark.slow
def test_stopping_the_server_cancels_what_it_runs(root, host):
    with serve_site(root) as site:
        site.ask("/tasks/ComputerUse/bash", {"cmd": "touch began; sleep 600"})
        wait_until((root / "began").exists)
    (id,) = host.jobs.ids("ComputerUse", "bash")
    assert "end" in host.jobs.read(id).info
