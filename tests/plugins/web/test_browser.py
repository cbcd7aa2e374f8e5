"""Each page and each action, in Chromium."""

import re
import shutil
import subprocess
from contextlib import ExitStack

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from scouthost import Host
from support.cli import SCOUTHOST
from support.delegation import cancel_children, delegate
from support.files import write_files
from support.model_server import call, serve_model
from support.site import NEW_BIRD, at_home, claim, make_study, serve_site
from support.system import require, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("study").resolve()
    with at_home(tmp_path_factory.mktemp("home")) as monkeypatch:
        make_study(root, monkeypatch)
    return root


@pytest.fixture
def study(original, root):
    return shutil.copytree(original, root, symlinks=True, dirs_exist_ok=True)


# Playwright keeps an event loop on this thread, which must be gone before other modules' tests run.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require("chromium"))


@pytest.fixture
def open_site(browser, root):
    """Serves the project and opens its first page. Afterwards, it checks that no page has misbehaved."""
    faults = []
    with ExitStack() as stack:

        def open_site(*flags, script=True):
            site = stack.enter_context(serve_site(root, *flags))
            context = stack.enter_context(browser.new_context(base_url=site.origin, java_script_enabled=script))
            context.set_default_timeout(60_000)
            context.on("request", lambda sent: sent.url.startswith(f"{site.origin}/") or faults.append(sent.url))
            context.on("response", lambda answer: answer.status < 500 or faults.append(answer.url))
            page = context.new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.goto(site.address)
            return page

        yield open_site
    assert faults == []


def card(page, heading):
    return page.locator("section").filter(has=page.get_by_role("heading", name=heading))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def follow(place, name):
    place.get_by_role("link", name=name).first.click()


def state(page):
    return page.locator(".heading .state")


def run(page, task, **inputs):
    page.goto(f"/tasks/{task}")
    for name, text in inputs.items():
        page.get_by_label(name, exact=True).fill(text)
    press(page, "Run")


def faults_of(page):
    """What axe finds, at any level of seriousness, and whether the page is wider than its window."""
    faults = []
    for scheme, width in (("light", 1280), ("dark", 360)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        faults += [(page.url, scheme, found["id"]) for found in Axe().run(page).response["violations"]]
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            faults.append((page.url, width, "too wide"))
    return faults


def test_an_empty_project_says_what_to_do_and_fills_as_work_is_done(open_site, host):
    page = open_site()
    assert "token" not in page.url
    expect(page.get_by_text("scouthost mcp --print-config")).to_be_visible()
    assert faults_of(page) == []
    host.job("ComputerUse", "write", path="a.txt", content="1").run()
    claim(host, "first.md", "It is one.", "a.txt")
    expect(card(page, "Claims").get_by_role("listitem")).to_contain_text(["current first.md It is one."])
    expect(card(page, "Latest changes")).to_contain_text("a.txt")
    page.get_by_role("link", name="first.md", exact=True).focus()
    (host.root / "a.txt").write_text("22")
    expect(card(page, "Claims")).to_contain_text("file a.txt has changed")
    expect(page.get_by_role("link", name="first.md", exact=True)).to_be_focused()


@pytest.mark.parametrize("script", [True, False], ids=["script", "no script"])
def test_a_stale_claim_is_traced_refreshed_and_taken_back(study, open_site, script):
    page = open_site(script=script)
    follow(page, "Claims")
    page.get_by_role("searchbox").fill("ADÉLIE weighs")
    press(page, "Search")
    expect(page.get_by_role("listitem")).to_have_count(1)
    follow(page, "mass/gentoo.md")
    expect(page.locator(".prose strong")).to_have_text("5,092 g")
    expect(page.locator(".notice")).to_contain_text("made from raw.csv, which has changed")
    expect(card(page, "Evidence").get_by_role("row", name="Gentoo 5092")).to_be_visible()

    for step in ("means.csv", "bash: awk", "clean.csv", "bash: grep", "raw.csv, changed"):
        follow(card(page, "How it was made"), re.compile(f"^{step}"))
    expect(page.get_by_text("It is a source")).to_be_visible()
    expect(page.get_by_text("1–50 of 345 rows")).to_be_visible()

    page.goto("/claims/mass/gentoo.md")
    press(page, "Refresh")
    expect(page.locator(".compared .removed").first).to_have_text("Gentoo,5092")
    expect(page.locator(".compared .added").first).to_have_text("Gentoo,5103")
    follow(page, re.compile(r"\d changes"))
    press(page, "Undo all of it")
    expect(page.get_by_role("status").first).to_have_text("Undone: clean.csv, means.csv.")
    assert "Gentoo,5092" in (study / "means.csv").read_text()


def test_reproduce_tells_the_same_from_the_different_and_needs_the_flag_for_code(study, open_site):
    page = open_site()
    page.goto("/claims/mass/gentoo.md")
    press(page, "Reproduce")
    expect(card(page, "Result")).to_contain_text(re.compile("differs.*Gentoo,5092.*Gentoo,5103", re.DOTALL))
    (study / "raw.csv").write_text((study / "raw.csv").read_text().removesuffix(NEW_BIRD))
    follow(card(page, "Result"), "mass/gentoo.md")
    expect(state(page)).to_have_text("current")
    press(page, "Reproduce")
    expect(card(page, "Result")).to_contain_text("reproduced")
    page.goto("/claims/shape/flippers.md")
    press(page, "Reproduce")
    expect(page.get_by_text("Start scouthost with --allow-code").first).to_be_visible()


def test_refresh_all_shows_its_steps_before_it_runs_them(study, open_site):
    page = open_site("--allow-code")
    press(page, "Refresh all…")
    expect(card(page, "Result")).to_contain_text("would run")
    assert "Gentoo,5092" in (study / "means.csv").read_text()
    press(page, "Run these steps")
    expect(card(page, "Result")).to_contain_text("shape/flippers.md")
    assert "Gentoo,5103" in (study / "means.csv").read_text()


def test_versions_their_diffs_and_claims_that_cite_claims(study, open_site):
    page = open_site()
    follow(page, "summary.md")
    expect(card(page, "How it was made").get_by_role("link", name="raw.csv, changed")).to_be_visible()
    follow(card(page, "Evidence"), "mass/gentoo.md")
    follow(page, "v2")
    expect(page.locator(".removed")).to_have_text("-Gentoos are heavy.")
    page.get_by_label("The version to compare with").fill("2")
    press(page, "Compare")
    expect(page.get_by_text("The text is the same.")).to_be_visible()
    follow(page, "Earlier")
    expect(page.locator(".prose")).to_have_text("Gentoos are heavy.")


def test_jobs_are_filtered_and_show_figures_failures_and_why_they_ran(study, open_site):
    page = open_site("--allow-code")
    follow(page, "Jobs")
    page.get_by_label("Task", exact=True).select_option("Penguins/flippers")
    press(page, "Filter")
    expect(page.get_by_role("listitem")).to_have_count(1)
    follow(page, "flippers")
    assert card(page, "Result").get_by_role("img").evaluate("img => img.decode().then(() => img.naturalWidth)") > 300
    follow(card(page, "How it was made"), "birds")
    follow(page, "Run again")
    expect(page.get_by_label("file", exact=True)).to_have_value("clean.csv")
    page.get_by_label("least_mass").fill("6000")
    press(page, "Run")
    expect(card(page, "Why it ran")).to_contain_text(re.compile("least_mass.*0.*6000"))
    expect(card(page, "Result").get_by_role("row")).to_have_count(5)
    follow(page, "Run again")
    press(page, "Run")
    expect(page.get_by_text("this earlier result was replayed")).to_be_visible()

    run(page, "Penguins/fit")
    expect(card(page, "Traceback")).to_contain_text("degree 9 does not converge")
    page.goto("/jobs?status=error&q=DEGREE")
    expect(page.get_by_role("listitem")).to_contain_text(["fit degree=9"])


def test_a_form_is_mended_by_keyboard_and_gives_a_million_rows_to_page_and_sort(study, open_site):
    page = open_site("--allow-code")
    follow(page, "Tasks")
    page.get_by_role("searchbox").fill("colony")
    page.keyboard.press("Enter")
    page.wait_for_url("**/tasks?q=colony")
    follow(page, "simulate")
    page.get_by_label("seed").fill("x")
    page.get_by_label("tags").fill("red, left\nblue")
    press(page, "Run")
    expect(page.get_by_label("rows")).to_have_accessible_description(re.compile("needs the input rows"))
    expect(page.get_by_label("seed")).to_have_accessible_description(re.compile("must be a whole number, not 'x'"))
    expect(page.get_by_label("rows")).to_be_focused()
    page.keyboard.type("1000000")
    for key in ("Tab", "5", "Enter"):
        page.keyboard.press(key)

    def rows():
        return [row.split("\t") for row in page.locator(".data tbody tr").all_inner_texts()]

    expect(page.get_by_text("1–50 of 1,000,000 rows")).to_be_visible()
    assert rows()[1] == ["1", "7924", "red, left+blue"]
    heaviest = sorted(([(bird * 7919 + 5) % 1_000_003, bird] for bird in range(1_000_000)), reverse=True)
    for link, first in (("mass", None), ("mass", 0), ("Next", 50), ("Last", 999_950)):
        with page.expect_navigation():
            follow(card(page, "Result"), link)
        if first is not None:
            assert [[int(mass), int(bird)] for bird, mass, _ in rows()] == heaviest[first : first + 50]


def test_a_run_is_followed_to_its_result_or_cancelled(study, open_site):
    page = open_site("--allow-code")
    run(page, "Penguins/bootstrap")
    expect(card(page, "Log")).to_contain_text("Resampling 333 birds")
    (study / "stop").touch()
    expect(card(page, "Result")).to_contain_text("Converged")
    run(page, "Penguins/bootstrap", until="never")
    expect(card(page, "Log")).to_contain_text("Resampling")
    press(page, "Cancel")
    expect(state(page)).to_have_text("aborted")


def test_a_job_of_another_process_shows_as_running_and_is_cancelled(study, open_site):
    page = open_site()
    with subprocess.Popen([SCOUTHOST, "workflow", "task", "Penguins", "bootstrap"], cwd=study) as process:
        try:
            follow(card(page, "Running"), "bootstrap")
            expect(card(page, "Log")).to_contain_text("Resampling 333 birds")
            press(page, "Cancel")
            expect(state(page)).to_have_text("aborted")
            assert process.wait(60) != 0
        finally:
            process.kill()


def test_a_turn_is_undone_and_redone_and_a_refusal_gives_its_reason(study, open_site):
    page = open_site(script=False)
    follow(page, "Changes")
    turn = card(page, "Which species is the heaviest?")
    expect(turn.get_by_role("article")).to_have_count(4)
    expect(turn).to_contain_text("+Gentoo,5092")
    follow(turn.get_by_role("article").last, "The whole diff")
    expect(page.locator(".added")).to_have_count(334)
    follow(page, "All changes")
    press(page, "Undo the turn")
    expect(turn.get_by_text("undone", exact=True)).to_have_count(4)
    assert not [name for name in ("clean.csv", "means.awk", "means.csv", "study.chat") if (study / name).exists()]
    press(page, "Redo change 4")
    expect(page.get_by_role("status").first).to_contain_text("Redone: clean.csv")
    press(page, "Undo change 3")
    expect(page.get_by_role("status").first).to_have_text("Undone: means.csv.")
    (study / "means.awk").write_text("mine")
    press(page, "Undo the turn")
    expect(page.get_by_role("alert")).to_contain_text("these have changed since: means.awk")
    assert ((study / "means.awk").read_text(), (study / "clean.csv").exists()) == ("mine", True)


def test_a_conversations_calls_lead_to_their_jobs(study, open_site):
    page = open_site()
    follow(page, "Conversations")
    follow(page, "Which species is the heaviest?")
    expect(page.locator(".assistant strong")).to_have_text("Gentoo")
    page.locator("summary", has_text="notes.md").click()
    expect(page.get_by_text(re.compile("notes.md does not exist"))).to_be_visible()
    follow(page, "Job of bash")
    expect(card(page, "Inputs")).to_contain_text("grep -v NA raw.csv > clean.csv")
    follow(page.locator(".about"), "ask")
    follow(page, "4 changes")
    expect(page.get_by_role("button", name="Undo the turn")).to_be_visible()


def test_a_conversations_calls_lead_to_their_children(open_site, root, monkeypatch):
    host = Host(root)
    with serve_model(monkeypatch) as model:
        model.default = "Counted."
        asking = call("cortex_continue", conversation="aside", prompt="Weigh the birds.")
        model.script(asking, "Weighed.", call("delegate_start", prompt="Count the nests.", name="counter"))
        try:
            host.job("Agent", "ask", prompt="Share out the work.", tools=["Cortex", "Delegate", "ComputerUse"]).run()
            wait_until(lambda: delegate(host, "list")["children"][0]["status"] == "completed")
        finally:
            cancel_children(root)
    page = open_site()
    for tool, prompt in (("cortex_continue", "Weigh the birds."), ("delegate_start", "Count the nests.")):
        follow(page, "Conversations")
        expect(page.get_by_role("listitem")).to_have_count(3)
        follow(page, "Share out the work.")
        follow(page.locator(".call", has_text=tool), "Child")
        expect(page.locator(".user").first).to_contain_text(prompt)


def test_a_projects_pages_and_pictures_run_no_script(open_site, root, host):
    script = "<script>document.documentElement.setAttribute('data-ran', ''); alert(1)</script>"
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="30" height="30">{script}</svg>'
    write_files(root, {"page.html": f"<h1>Report</h1>{script}", "plot.svg": svg})
    claim(host, "<b>.md", script, "page.html", "plot.svg")
    page = open_site()
    follow(page, "<b>.md")
    expect(page.locator(".prose")).to_have_text(script)
    expect(page.frame_locator("iframe").get_by_role("heading")).to_have_text("Report")
    expect(page.frame_locator("iframe").locator("[data-ran]")).to_have_count(0)
    assert card(page, "Evidence").get_by_role("img").evaluate("img => img.decode().then(() => img.naturalWidth)") == 30
    for name in ("page.html", "plot.svg"):
        page.goto(f"/raw?path={name}")
        assert page.evaluate("[origin, document.documentElement.hasAttribute('data-ran')]") == ["null", False]


def test_every_page_is_accessible_light_and_wide_or_dark_and_narrow(study, open_site):
    page, faults = open_site("--allow-code"), []
    policy_faults = []
    page.on("console", lambda said: "Content Security Policy" in said.text and policy_faults.append(said.text))
    for task, inputs, sign in (
        ("Penguins/simulate", {"rows": "x"}, "must be a whole number"),
        ("Penguins/simulate", {"rows": "200"}, "1–50 of 200 rows"),
        ("Penguins/flippers", {}, "How it was made"),
        ("Penguins/fit", {}, "Traceback"),
        ("Results/reproduce", {"target": "mass/gentoo.md"}, "Not pinned"),
        ("Results/refresh", {"target": "mass/gentoo.md"}, "Its evidence has changed"),
        ("Penguins/bootstrap", {}, "Resampling"),
    ):
        run(page, task, **inputs)
        expect(page.get_by_text(sign).first).to_be_visible()
        faults += faults_of(page)
    claims = ["/claims", "/claims/mass/gentoo.md", "/claims/mass/gentoo.md?version=2", "/claims/shape/flippers.md"]
    chats = ["/conversations", "/conversation?path=study.chat"]
    for path in ("/", *claims, "/jobs", "/file?path=clean.csv", "/changes", "/changes/2", *chats, "/tasks", "/none"):
        page.goto(path)
        faults += faults_of(page)
    assert (faults, policy_faults) == ([], [])
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
