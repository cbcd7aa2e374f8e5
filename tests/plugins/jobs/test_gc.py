import json
import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scouthost import Host, ParameterError, TaskError
from scouthost_jobs.gc.quantities import parse_age, parse_size, show_size
from support.cortex import Cortex, fingerprint
from support.files import write_files, write_info
from support.graphs import process_of, running, whole, write_graph
from support.plugins import install_plugin

pytestmark = pytest.mark.slow

DAY = 86_400
EVERYTHING = ("--older-than", "0", "--max-size", "0", "--superseded")


def taken(project, *options):
    return {each["name"]: each["reason"] for each in project.json("gc", "--json", *options)["taken"]}


def analysis(root):
    """The cache's one entry after a run: the description of the project."""
    (file,) = root.glob("var/cache/projects/*")
    return str(file.relative_to(root))


def age_job(host, id, days):
    record = host.jobs.get(id)
    write_info(host, id, record.info | {key: record.info[key] - days * DAY for key in ("start", "end")})


def age_files(days, *paths):
    for path in paths:
        os.utime(path, (time.time() - days * DAY,) * 2, follow_symlinks=False)


def test_by_age_a_job_is_as_young_as_the_last_that_used_it(project, host):
    old, used = project.run("words", file="b.txt"), project.run("words", file="a.txt")
    young = project.run("minutes", file="a.txt")
    for id in (old, used):
        age_job(host, id, 40)
    assert taken(project) == taken(project, "--older-than", "41d") == {}
    assert taken(project, "--older-than", "30 days") == {old: "old"}
    assert set(host.jobs.ids()) == {used, young}
    assert list(host.jobs.folder.glob(f"{old}*")) == []


def test_by_size_the_oldest_go_until_the_rest_fits(project, root, host):
    ids = [project.run("echo", text=letter * 50_000) for letter in "abcd"]
    oldest = [analysis(root), *ids[:2]]
    assert taken(project, "--max-size", "250kB") == dict.fromkeys(oldest, "size")
    assert set(host.jobs.ids()) == set(ids[2:])


def test_superseded_code_takes_its_dependents_and_goes_by_the_code_as_it_is_now(project, host):
    current = {project.run("minutes", file="a.txt"), project.run("words", file="a.txt"), project.run("echo", text="x")}
    project.edit("text.split()", "list(text)")
    tried = {project.run("minutes", file="a.txt"), project.run("words", file="a.txt")}
    project.edit("text.split()", "text.split(' ')")
    assert project.run("minutes", file="a.txt") in current, "its dependency gave the same result"
    tried.add(project.run("words", file="a.txt"))
    project.edit()
    assert taken(project, "--superseded") == dict.fromkeys(tried, "superseded")
    assert set(host.jobs.ids()) == current


def test_a_workflow_that_does_not_load_supersedes_nothing(project):
    project.run("words", file="a.txt")
    project.edit("def split", "deff split")
    done = project.job("gc", "--superseded")
    assert done.stdout.startswith("Deleted: 0 ")
    assert "do not count as superseded" in done.stderr


def test_a_dry_run_lists_what_a_real_one_takes_and_changes_nothing(project, root, host, cli):
    id = project.run("minutes", file="a.txt")
    host.job("ComputerUse", "write", path="new.txt", content="x").run()
    write_files(root, {"var/cache/rag/old.sqlite": "x", f"var/jobs/{id}.lock": ""})
    before = fingerprint(root)
    options = ("--older-than", "0", "--only=jobs", "--only=journal", "--only=cache")
    listed = cli("job", "gc", "--dry-run", *options).stdout.splitlines()
    assert fingerprint(root) == before
    assert listed[-1].startswith("Would delete: 7 ")
    assert {line.split()[-1] for line in listed[:6]} == set(taken(project, *options))
    assert (list(host.jobs.ids()), list(host.journal.entries())) == ([], [])


def test_what_cortex_and_a_knowledge_base_cite_stays_with_all_that_it_rests_on(project, root, host):
    evidence = project.run("minutes", file="a.txt")
    Cortex(root).write(path="claim.md", content="c", evidence=[evidence])
    table = host.jobs.get(project.run("echo", text="#Gene\tDrug\nTP53\tx\n"))
    host.job("ComputerUse", "kb_register", name="d", source_file=table.path, source="Gene", target="Drug").run()
    uncited = project.run("words", file="b.txt")
    project.edit("text.split()", "text.split(' ')")
    done = project.job("gc", *EVERYTHING)
    assert "What has to stay is more than 0" in done.stderr
    left = set(host.jobs.ids("W"))
    assert left == {evidence, *host.jobs.get(evidence).links, table.id}
    assert (len(left), uncited in left) == (3, False)


def test_a_running_job_stays_with_its_dependencies_and_with_the_folders_that_it_may_be_in(project, root, host):
    write_graph(root)
    finished = project.run("act", name="a")
    write_files(root, {"var/cache/exec/tmp/work": "x"})
    with running(root, *whole("b", "slow")) as process:
        process_of(root, "slow")
        assert finished in taken(project, "--older-than", "0")
        assert (root / "var/cache/exec/tmp/work").exists()
        (root / "go").touch()
        assert process.communicate()[0] == "B SLOW\n"


def test_a_store_that_cannot_be_read_stops_everything(project, root, host):
    id = project.run("words", file="a.txt")
    write_files(root, {"var/knowledge_base/.elsewhere.json": "<<<<<<< HEAD", "var/cache/rag/x": "x"})
    before = fingerprint(root)
    with pytest.raises(TaskError, match=r"Nothing was deleted.*elsewhere\.json"):
        project.job("gc", *EVERYTHING)
    assert (fingerprint(root), host.jobs.get(id).status) == (before, "done")


def test_a_plugin_that_is_off_or_broken_stops_everything_unless_it_is_excused(project, root, tmp_path, monkeypatch):
    id = project.run("words", file="a.txt")
    install_plugin(tmp_path, monkeypatch, "notes", "raise ImportError('no')")
    write_files(root, {"plugins.toml": "[plugins.cortex]\nenabled = false\n"})
    with pytest.raises(ParameterError, match="add --without cortex --without notes"):
        project.job("gc", *EVERYTHING)
    everything = [analysis(root), id]
    assert list(taken(project, *EVERYTHING, "--without", "cortex", "--without", "notes")) == everything


def test_any_plugin_can_cite_jobs_and_files(project, root, host, tmp_path, monkeypatch):
    by_id, by_path, uncited = (project.run("echo", text=text) for text in "abc")
    write_files(root, {"var/cache/inputs/table.tsv": "x"})
    source = f"""
        from scouthost import Citation, hookimpl

        @hookimpl
        def scouthost_citations():
            yield Citation("notes:n", ({by_id!r},), ("var/jobs/{by_path}.files/a", "var/cache/inputs/table.tsv"))
    """
    install_plugin(tmp_path, monkeypatch, "notes", source)
    unneeded = {analysis(root), uncited}
    assert set(taken(project, *EVERYTHING)) == unneeded
    assert set(host.jobs.ids()) == {by_id, by_path}
    assert by_path in project.job("prov", "notes:n").stdout


def test_the_journal_loses_its_oldest_changes_and_the_rest_can_be_undone(project, root, host):
    for letter in "abcd":
        host.job("ComputerUse", "write", path="f", content=letter * 100_000).run()
    jobs = set(host.jobs.ids())
    sizes = [
        each["size"] for each in project.json("gc", "--json", "--dry-run", "--only=journal", "--max-size=0")["taken"]
    ]
    assert list(taken(project, "--only=journal", f"--max-size={sum(sizes[2:])}B")) == ["var/journal/1", "var/journal/2"]
    assert set(host.jobs.ids()) == jobs
    host.undo()
    host.undo()
    assert (root / "f").read_text()[0] == "b"


def test_recent_undo_history_goes_only_when_it_is_named(project, root, host):
    for text in ("old", "recent", "now"):
        host.job("ComputerUse", "write", path="f", content=text).run()
    plan = root / "var/journal/1/plan.json"
    plan.write_text(json.dumps(json.loads(plan.read_text()) | {"time": time.time() - 31 * DAY}))
    done = project.job("gc", *EVERYTHING)
    assert "2 recent undo" in done.stdout
    assert "--only journal" in done.stderr
    assert [entry.number for entry in host.journal.entries()] == [3, 2]
    host.undo()
    assert (root / "f").read_text() == "recent"
    taken(project, "--only=journal", "--older-than=0")
    assert list(host.journal.entries()) == []


def test_a_cache_folder_goes_whole_and_no_link_is_followed(project, root):
    cache, outside = root / "var/cache", root.parent / "outside"
    write_files(cache, {".gitignore": "*\n", "a/old": "x", "a/new": "x", "a/mixed/old": "x", "a/mixed/new": "x"})
    write_files(outside, {"precious/file": "x"})
    (cache / "linked").symlink_to(outside)
    (cache / "a/link").symlink_to(outside)
    age_files(9, cache / "a/old", cache / "a/mixed/old", cache / "a/mixed", cache / "a/link", *outside.rglob("*"))
    assert set(taken(project, "--older-than", "1w")) == {"var/cache/a/old", "var/cache/a/link"}
    cache.rename(root / "moved")
    cache.symlink_to(outside)
    assert taken(project, *EVERYTHING) == {}
    assert (outside / "precious/file").exists()


def test_what_killed_jobs_left_is_swept_and_nothing_else(project, root, host):
    write_graph(root, '@task(extension="log")\ndef logged() -> str:\n    return "x"\n')
    with running(root, "W", "part", "--name", "slow"):
        process_of(root, "slow")
    [killed] = host.jobs.ids("W", "part")
    logged = host.jobs.get(project.run("logged"))
    folder, name = host.jobs.folder / "W/part", killed.rpartition("/")[2]
    torn, newer, recent = (f"Default_{digit * 32}.txt" for digit in "123")
    useless = {f".partial-{name}": "half", f"{torn}.info": '{"form', f"{torn}.files/a": "x", torn: "x"}
    others = {f"{newer}.info": json.dumps({"format": 99}), newer: "x", "notes.txt": "mine"}
    write_files(folder, useless | others)
    age_files(2, *folder.rglob("*"), *logged.path.parent.iterdir())
    write_files(folder, {f"{recent}.files/in-use": "x"})
    assert set(taken(project).values()) == {"leftover"}
    kept = {f"{name}.info", f"{name}.log", f"{recent}.files", *others}
    assert {path.name for path in folder.iterdir()} == kept
    assert (Host(root).jobs.get(killed).status, logged.status) == ("aborted", "done")


@pytest.mark.parametrize("text", ["", "30", "6m", "-1d", "1,5d", "nan d", "d"])
def test_an_age_that_could_be_misread_is_refused(text):
    with pytest.raises(ParameterError, match="such as 30d"):
        parse_age(text)


def test_units():
    assert list(map(parse_age, ["90min", "1.5 H", "2 weeks", "0"])) == [5400, 5400, 14 * DAY, 0]
    assert list(map(parse_size, ["2G", "2 gb", "1KiB", "7B"])) == [2e9, 2e9, 1024, 7]


@given(st.integers(0, 10**15))
def test_a_size_that_is_shown_can_be_given_back(size):
    assert parse_size(show_size(size)) == pytest.approx(size, rel=0.051)
