import re
import subprocess
from html.parser import HTMLParser

import pytest

from scouthost import ParameterError, TaskError
from support.cortex import Cortex
from support.files import write_files
from support.model_server import call, serve_model
from support.system import require

HOSTILE = '</pre></title><script>document.title="run"</script><img src=x> "] --> n0 `x` {{ 7 * 7 }}\n\x1b[2J'


def tree(project, *arguments):
    """Without hashes and times."""
    text = project.job("prov", *arguments).stdout
    return re.sub(r"/Default_[0-9a-f]{32}[.\w]*| \d+\.\d\d s", "", text).splitlines()


def graph(project, target):
    return {item["name"]: item for item in project.json("prov", target, "--format", "json")}


def chains(items, name=None):
    """Each way down from the first item, as the names of tasks, records and files."""
    item = items[name] if name else next(iter(items.values()))
    own = item["name"].split("/")[1] if item["kind"] == "job" else item["name"]
    return [[own, *rest] for link in item["links"] for rest in chains(items, link["target"])] or [[own]]


def test_the_tree_shows_what_has_become_of_each_job_and_file(project, root, host):
    id = project.run("total", files=["a.txt", "b.txt", "c.txt"])
    (root / "a.txt").write_text("edited")
    host.job("W", "words", file="c.txt").clean()
    (root / "b.txt").unlink()
    assert tree(project, id) == [
        'W/total  done  files=["a.txt", "b.txt", "c.txt"]',
        '├─ counts: W/words  done  file="a.txt"',
        "│  ├─ reads: a.txt  changed",
        "│  └─ code: workflow.py",
        '├─ counts: W/words  done  file="b.txt"',
        "│  ├─ reads: b.txt  gone",
        "│  └─ code: workflow.py",
        "├─ counts: W/words  gone",
        "└─ code: workflow.py",
    ]


def test_a_shared_job_is_unfolded_once_and_a_read_dependency_is_shown(project):
    more = "@task\ndef both(a: Annotated[float, Dep(minutes)], b: Annotated[int, Dep(words)], "
    project.edit(more=more + "c: Annotated[str, Dep(clock)]) -> int:\n    return b\n")
    assert tree(project, project.run("both", file="a.txt"))[-3:] == [
        "├─ b: W/words  (as above)",
        "├─ c: W#clock({})  unrecorded",
        "└─ code: workflow.py",
    ]


def test_a_result_given_by_its_path_leads_to_its_job(project, host):
    source = host.jobs.get(project.run("echo", text="x y"))
    assert chains(graph(project, project.run("words", file=source.path))) == [
        ["words", "echo", "workflow.py"],
        ["words", "workflow.py"],
    ]


@pytest.mark.slow
def test_a_chain_deeper_than_pythons_stack_is_cut_unless_all_is_asked_for(project):
    below = 'Dep.each(lambda n: [Dep("chain", inputs={"n": n - 1})] if n else [])'
    project.edit(more=f"@task\ndef chain(n: int, below: Annotated[list[int], {below}]) -> int:\n    return n\n")
    id = project.run("chain", n=1100)
    cut = project.job("prov", id)
    # Of the 200 items that are shown, one is the code.
    assert (cut.stdout.count("/chain/"), "--limit 0" in cut.stderr) == (199, True)
    assert cut.stdout.count("(and 1 more links)\n") == 1
    lines = tree(project, id, "--limit", 0)
    assert (sum("/chain " in line for line in lines), max(map(len, lines)) < 300) == (1101, True)
    assert project.job("prov", id, "--limit", 0, "--format", "html").stdout.count("<section") == 1102
    assert "viewers refuse" in project.job("prov", id, "--limit", 502, "--format", "mermaid").stderr
    assert "viewers refuse" not in project.job("prov", id, "--format", "mermaid").stderr


@pytest.mark.parametrize("target", ["cortex:artifacts/claims/C1.md", "var/cortex/artifacts/claims/C1.md", "C1.md"])
def test_an_artifact_leads_to_its_evidence_and_through_other_artifacts(project, root, target):
    cortex = Cortex(root)
    cortex.write(path="basis.md", content="b", evidence=[project.run("minutes", file="a.txt")])
    cortex.write(path="claims/C1.md", content="c", evidence=["var/cortex/artifacts/basis.md", "b.txt"])
    found = chains(graph(project, target))
    assert ["cortex:artifacts/claims/C1.md", "cortex:artifacts/basis.md", "minutes", "words", "a.txt"] in found
    assert ["cortex:artifacts/claims/C1.md", "b.txt"] in found


def test_records_that_cite_each_other(project, root):
    cortex = Cortex(root)
    cortex.write(path="x", content="x")
    cortex.write(path="y", content="y", evidence=["var/cortex/artifacts/x"])
    cortex.write(path="x", content="x2", evidence=["var/cortex/artifacts/y"])
    assert tree(project, "cortex:artifacts/x")[-1].endswith("cortex:artifacts/x  (as above)")
    assert "cortex:artifacts/y" in project.job("prov", "cortex:artifacts/x", "--format", "html").stdout
    with pytest.raises(ParameterError, match="Did you mean cortex:artifacts/"):
        project.job("prov", "cortex:artifacts/z")


def test_a_conversation_leads_into_child_agents_and_their_tool_calls(project, root, monkeypatch):
    write_files(root, {"Agent/Counter/start_chat": "system: Count.\n\ntool: W words\n"})
    write_files(root, {"Agent/Lead/start_chat": "system: Lead.\n\ntool: W words\n"})
    with serve_model(monkeypatch) as model:
        ask = call("cortex_continue", conversation="child", prompt="Count a.txt", agent="Counter")
        model.script(ask, call("words", file="a.txt"), "Two.", "It has two.")
        Cortex(root).turn(conversation="main", prompt="How long is a.txt?", agent="Lead")
    assert ["cortex:conversations/main", "continue", "cortex_continue", "continue", "words", "a.txt"] in chains(
        graph(project, "cortex:conversations/main")
    )


@pytest.fixture
def hostile(project, host):
    job = host.job("W", "echo", text=HOSTILE, fail=True)
    with pytest.raises(TaskError):
        job.run()
    return job.id


def test_users_text_stays_text_in_the_tree_and_in_mermaid(project, hostile):
    [line] = tree(project, hostile)
    assert "\x1b" not in line
    _, node, _ = project.job("prov", hostile, "--format", "mermaid").stdout.splitlines()
    assert re.fullmatch(r'    n0\["([\w .,=/]|#\d+;|<br>)+"\]:::troubled', node)


@pytest.mark.parametrize(
    "text", ["direction TB", "https://a.org", "www.a.org", "me@a.org", "fa:fa-car", "$$x$$", "1. a"]
)
def test_what_mermaid_reads_even_in_quotes_is_broken_by_an_invisible_mark(project, text):
    printed = project.job("prov", project.run("echo", text=text), "--format", "mermaid").stdout
    shown = re.sub(r"#(\d+);", lambda entity: chr(int(entity[1])), printed)
    assert text not in shown
    assert text in shown.replace("\u2060", "")


def test_mermaid_links(project):
    text = project.job("prov", project.run("minutes", file="a.txt"), "--format", "mermaid").stdout
    assert 'n3[/"a.txt"/]\n    n0 -->|"words"| n1\n    n0 -->|"code"| n2\n    n1 -->|"reads"| n3\n' in text


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.slow
def test_the_page_in_chromium_is_self_contained_and_shows_users_text_as_text(project, root, cli, hostile, tmp_path):
    evidence = [project.run("minutes", file="a.txt")]
    Cortex(root).write(path="<i>claim", content="c", evidence=evidence)
    (file := tmp_path / "page.html").write_text(cli("job", "prov", hostile, "--format", "html").stdout)
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
    command = [require("chromium"), "--headless", "--no-sandbox", *offline, f"--user-data-dir={tmp_path}/profile"]
    failed = Page(subprocess.run([*command, "--dump-dom", file.as_uri()], capture_output=True, text=True).stdout)
    assert failed.text.count(HOSTILE.partition("\n")[0]) == 3, "as the error, a warning and the log"
    claim = Page(project.job("prov", "<i>claim", "--format", "html").stdout)
    assert all(text in claim.text for text in ("<i>claim", "W#minutes", "done 0.", '"a.txt"', "counting a.txt"))
    for page in (failed, claim):
        assert not page.tags & {"script", "img", "link", "i"}
        assert all(re.fullmatch(r"#n\d+", address) for address in page.addresses)


@pytest.mark.parametrize("format", ["tree", "mermaid", "json", "html"])
def test_no_format_shows_a_secret(project, root, host, format):
    (root / ".env").write_text('DB_PASSWORD="zq<9&zq-zqzq"\nPORT=8000')
    # The second password lies where the tree and Mermaid cut a line.
    text = f"8000 https://me:zqzq@lab/x {'.' * 20} zq<9&zq-zqzq {'.' * 25} zq<9&zq-zqzq"
    job = host.job("W", "echo", text=text, fail=True)
    with pytest.raises(TaskError):
        job.run()
    shown = project.job("prov", "--format", format, job.id).stdout
    assert "8000" in shown
    assert "zq" not in shown
