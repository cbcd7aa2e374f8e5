"""Results know how they were made: `status`, `refresh`, `reproduce` and `export`."""

import json
import shutil
import zipfile

import pytest

from scouthost import AccessDenied, Caller, Grant, ParameterError, ToolSpec
from support.files import write_files
from support.plugins import install_plugin
from support.results import Study
from support.system import require

FILES = {
    "raw.csv": "3\n# a note\n4\n",
    "clean.sh": "grep -v '^#' raw.csv > clean.csv\n",
    "sum.sh": "awk '{n += $1} END {print n}' clean.csv > total.txt\n",
    ".gitignore": "clean.csv\ntotal.txt\n",
}
CLAIM = "cortex:artifacts/total.md"
DRAFT = """
from typing import Annotated
from scouthost import Dep, InputFile, task

@task
def numbers(file: InputFile) -> list[int]:
    return [int(line) for line in file.read_text().split()]

@task
def largest(values: Annotated[list[int], Dep(numbers)]) -> int:
    return max(values)
"""


@pytest.fixture
def study(root):
    require("bwrap")
    write_files(root, FILES)
    study = Study(root)
    for cmd in ("sh clean.sh", "ls; cat clean.csv", "sh sum.sh"):
        study.run(cmd)
    study.claim("total.md", "total.txt")
    return study


@pytest.mark.parametrize("source", ["raw.csv", "clean.sh", "sum.sh"])
def test_a_claim_goes_stale_with_its_root_cause_and_so_do_those_that_cite_it(source, study, root):
    study.claim("by name.md", CLAIM)
    study.claim("by path.md", "var/cortex/artifacts/by name.md")
    study.cortex_write(path="idea.md", content="Perhaps.")
    write_files(root, {"other.csv": "9\n"})
    current = dict.fromkeys(["total.md", "by name.md", "by path.md", "clean.csv", "total.txt"], "current")
    assert study.states() == current | {"idea.md": "without evidence"}
    write_files(root, {source: FILES[source] + "# more\n"})
    assert study.stale() == set(current) - ({"clean.csv"} if source == "sum.sh" else set())
    assert all(f"{source}, which has changed" in row["causes"][0] for row in study.status()["claims"][:3])
    assert study.cortex_read(name="by path.md").startswith("[stale]")
    assert "total.md\tcurrent\t9\t" in study.cortex_list()
    assert [line.rpartition("\t")[2] for line in study.cortex_search(query="so").splitlines()] == ["stale"] * 3


def test_refresh_stops_where_the_bytes_are_the_same_and_the_claim_is_current_again(study, root, home):
    write_files(root, {"raw.csv": "3\n# another note\n4\n"})
    assert study.refreshed(dry_run=True) == [("would run", "sh clean.sh"), ("would run", "sh sum.sh")]
    assert study.stale() == {"total.md", "clean.csv", "total.txt"}
    assert study.refreshed() == [("ran", "sh clean.sh")]
    assert (study.stale(), study.refreshed(), study.clone(home).states()) == (set(), [], {"total.md": "current"})


def test_a_claim_whose_evidence_changed_stays_stale_until_it_is_corrected(study, root, cli):
    study.claim("built on.md", CLAIM)
    write_files(root, {"raw.csv": "3\n9\n"})
    assert "raw.csv" in cli("status", "--check", status=1).stdout
    assert 'file total.txt: "7" -> "12"' in cli("refresh").stdout
    assert (study.stale(), study.refreshed()) == ({"total.md", "built on.md"}, [])
    study.cortex_edit(name="total.md", find="so", replace="12", evidence=["total.txt"])
    assert study.stale() == {"built on.md"}
    study.claim("built on.md", CLAIM)
    cli("status", "--check")


def test_one_undo_takes_a_refresh_back(study, root):
    write_files(root, {"raw.csv": "3\n9\n"})
    study.refresh(target="total.txt")
    assert study.text("total.txt") == "12\n"
    assert study.host.undo().paths == ["clean.csv", "total.txt"]
    assert (study.text("clean.csv"), study.text("total.txt")) == ("3\n4\n", "7\n")
    assert study.stale() == {"total.md", "clean.csv", "total.txt"}


def test_refresh_never_overwrites_a_file_that_was_edited_by_hand(study, root):
    write_files(root, {"raw.csv": "1\n", "clean.csv": "100\n"})
    assert study.refreshed() == [("kept", "sh clean.sh"), ("ran", "sh sum.sh")]
    assert (study.text("clean.csv"), study.text("total.txt")) == ("100\n", "100\n")
    write_files(root, {"notes.txt": "mine", "sum.sh": FILES["sum.sh"] + "echo done > notes.txt\n"})
    assert "also overwrites notes.txt" in study.refresh(target="total.txt")["steps"][-1]["reason"]
    assert study.text("notes.txt") == "mine"


def test_a_step_that_fails_leaves_its_earlier_outputs(study, root):
    write_files(root, {"clean.sh": ": > clean.csv; echo broken >&2; exit 4"})
    assert study.refreshed() == [("failed", "sh clean.sh")]
    assert (study.job.failure, study.text("clean.csv")) == (
        "`sh clean.sh` failed: it exited with status 4. broken",
        "3\n4\n",
    )


def test_a_rerun_by_hand_counts_but_typing_the_old_answer_does_not(study, root):
    write_files(root, {"raw.csv": "4\n3\n"})
    study.write(path="total.txt", content="7\n")
    study.run("echo 7 > total.txt")
    assert "total.md" in study.stale()
    study.run("sh clean.sh")
    study.run("sh sum.sh")
    assert study.stale() == set()


@pytest.mark.slow
def test_an_edit_of_a_source_is_no_step_but_one_of_a_derived_file_is(study, root):
    study.run("sed -i s/3/5/ raw.csv")
    study.refresh()
    study.run("echo 1 >> clean.csv")
    study.run("sh sum.sh && mv total.txt final.txt")
    study.run("cp final.txt copy.txt")
    study.move(source="copy.txt", target="out/answer.txt")
    write_files(root, {"raw.csv": "20\n"})
    ran = [step for _, step in study.refreshed(target="out/answer.txt")]
    assert (ran[:2], len(ran)) == (["sh clean.sh", "echo 1 >> clean.csv"], 5)
    assert (study.text("raw.csv"), study.text("out/answer.txt")) == ("20\n", "21\n")


def test_a_pattern_sees_a_new_file_and_python_sees_its_modules_but_not_its_folder(root):
    script = "import helper; open('n.txt', 'w').write(helper.N + open('all.txt').read())"
    write_files(root, {"data/a.csv": "1\n", "helper.py": "N = '1'", "main.py": script})
    study = Study(root)
    for cmd in ("cat data/*.csv > all.txt", "python main.py", "python main.py"):
        study.run(cmd)
    write_files(root, {"data/README.md": "", "notes.txt": "", "other.py": ""})
    assert study.stale() == set()
    write_files(root, {"helper.py": "N = '22'"})
    assert study.stale() == {"n.txt"}
    write_files(root, {"data/b.csv": "2\n"})
    assert study.status(target="all.txt")["files"][0]["causes"] == ["data/b.csv has appeared"]


@pytest.mark.slow
def test_what_a_command_printed_can_be_cited(study, root, home):
    study.bash(cmd=f"wc -l < {root}/clean.csv")
    study.claim("lines.md", study.job.id)
    assert study.clone(home).reproduce(target="lines.md")["results"][0]["new"] == "2"
    write_files(root, {"raw.csv": "5\n6\n"})
    study.refresh()
    assert study.stale() == {"total.md"}


@pytest.mark.slow
def test_a_job_is_followed_through_its_code_its_dependencies_and_a_copy_of_its_result(study, root, home):
    write_files(root, {"share/tasks/stats.py": DRAFT})
    (job := study.host.job(root.name, "largest", file="clean.csv")).run()
    study.copy(source=job.id, target="largest.txt")
    study.claim("job.md", job.id)
    study.claim("copy.md", "largest.txt")
    drawn = study.job_prov(target="largest.txt")
    assert all(word in drawn for word in ("made by", "code: share/tasks/stats.py", "sh clean.sh", "raw.csv"))
    assert ("ls;" in drawn, "changed" in drawn) == (False, False)
    assert root.name not in "".join(path.read_text() for path in root.glob("var/cortex/**/recipes/*")).replace(
        "{scouthost:project}", ""
    )

    (root / "largest.txt").rename(root.parent / "largest.txt")
    clone = study.clone(home)
    (root.parent / "largest.txt").rename(root / "largest.txt")
    assert (clone.stale(), clone.reproduce(target="copy.md")["same"], clone.reproduce(target=job.id)["same"]) == (
        set(),
        True,
        True,
    )

    write_files(root, {"share/tasks/stats.py": f"raise SystemExit\n{DRAFT}"})
    assert study.stale() == {"job.md", "copy.md", "largest.txt"}
    write_files(root, {"share/tasks/stats.py": f"{DRAFT}\n# A remark.\ndef unused(): ...\n"})
    assert study.stale() == set()
    write_files(root, {"share/tasks/stats.py": DRAFT.replace("max(values)", "sorted(values)[-1]")})
    study.refresh()
    assert study.stale() == set()
    write_files(root, {"raw.csv": "8\n"})
    study.refresh()
    assert (study.text("largest.txt").strip(), study.stale()) == ("8", {"total.md", "job.md", "copy.md"})
    (job := study.host.job(root.name, "largest", file="clean.csv")).run()
    study.cortex_edit(name="job.md", find="so", replace="8", evidence=[job.id])
    assert "job.md" not in study.stale()


@pytest.mark.parametrize("effect", ["pure", pytest.param("write", marks=pytest.mark.slow)])
def test_a_file_that_a_projects_task_wrote_is_refreshed_undoably_and_only_with_the_grant(effect, study, root):
    body = 'def twice() -> None:\n    open("twice.txt", "w").write(open("total.txt").read() * 2)'
    write_files(root, {"share/tasks/twice.py": f'from scouthost import task\n@task(effect="{effect}")\n{body}'})
    study.host.job(root.name, "twice").run()
    write_files(root, {"raw.csv": "8\n"})
    client = Study(root, caller=Caller(client="editor", grant=Grant((ToolSpec("ComputerUse"), ToolSpec("Results")))))
    client.host.access = client.host.access.with_code_only_from([])
    assert "--allow-code" in client.refresh(target="twice.txt")["steps"][-1]["reason"]
    client.host.access = client.host.access.with_code_only_from(None)
    client.refresh(target="twice.txt")
    assert study.text("twice.txt") == "8\n8\n"
    study.host.undo()
    assert study.text("twice.txt") == "7\n7\n"


def test_reproduce_works_in_a_clone_and_names_the_first_step_that_differs(study, home):
    clone = study.clone(home)
    result = clone.reproduce(target=CLAIM)
    assert (result["same"], result["unpinned"], (clone.root / "total.txt").exists()) == (
        True,
        ["the clock and chance"],
        False,
    )
    assert clone.reproduce(target="clean.csv")["same"]
    write_files(clone.root, {"raw.csv": "1\n"})
    assert not clone.reproduce(target=CLAIM)["same"]
    assert "first step that differs is `sh clean.sh`" in clone.job.failure


@pytest.mark.slow
def test_reproduce_exits_with_1_for_what_comes_out_otherwise_each_time(study, cli):
    study.run("(cat total.txt; date +%N) > stamped.txt")
    assert "gives another stamped.txt" in cli("reproduce", "stamped.txt", status=1).stderr
    assert "is a source" in cli("reproduce", "raw.csv", status=2).stderr


def test_a_recipe_grants_nothing(study, root):
    [file] = root.glob("var/cortex/artifacts/total.md.files/recipes/*")
    recipe = json.loads(file.read_text())
    outside = root.parent / "outside"
    recipe["steps"][0]["inputs"] = {"cmd": f"touch {outside}", "observe": False, "allow_write": str(root.parent)}
    file.write_text(json.dumps(recipe))
    assert (study.reproduce(target=CLAIM)["same"], outside.exists()) == (False, False)
    narrow = Study(root, caller=Caller(grant=Grant((ToolSpec("Results"),))))
    assert "not among the tools granted" in narrow.reproduce(target=CLAIM)["results"][0]["difference"]
    recipe["steps"][0]["reads"] = {f"file {outside}": "0" * 64}
    file.write_text(json.dumps(recipe))
    assert Study(root, caller=Caller(client="editor")).states()["total.md"] == "uncheckable"
    file.write_text("{")
    assert "recipe is damaged" in study.status()["claims"][0]["causes"][0]


def test_neither_a_recipe_nor_an_archive_holds_a_secret(study, root):
    secret = "hunter2-" + "x9" * 8
    write_files(root, {".env": f"API_TOKEN={secret}\n"})
    study.run(f": {secret}; cat .env total.txt > leak.txt")
    study.claim("leak.md", "leak.txt")
    stored = "".join(path.read_text() for path in root.glob("var/cortex/**/*.json"))
    assert (secret in stored, study.host.digests.of(".env") in stored) == (False, False)
    study.export(target="leak.md", to="out.zip")
    with zipfile.ZipFile(root / "out.zip") as archive:
        assert "leak.txt" in archive.namelist()
        assert [name for name in archive.namelist() if secret.encode() in archive.read(name)] == []


def test_an_archive_has_the_claim_the_data_the_code_and_the_commands(study, root):
    from rocrate.rocrate import ROCrate

    study.export(target=CLAIM, to="out.zip")
    shutil.unpack_archive(root / "out.zip", root.parent / "crate")
    crate = ROCrate(root.parent / "crate")
    assert crate.metadata["conformsTo"] == "https://w3id.org/ro/crate/1.1"
    assert crate.mainEntity.id == "var/cortex/artifacts/total.md"
    actions = [
        (each["name"], [[file.id for file in each[key]] for key in ("object", "result")])
        for each in crate.get_by_type("CreateAction")
    ]
    assert actions == [
        ("sh clean.sh", [["clean.sh", "raw.csv"], ["clean.csv"]]),
        ("sh sum.sh", [["clean.csv", "sum.sh"], ["total.txt"]]),
    ]
    assert (root.parent / "crate/raw.csv").read_text() == FILES["raw.csv"]
    write_files(root, {"raw.csv": ""})
    with pytest.raises(ParameterError, match="is stale"):
        study.export(target=CLAIM, to="later.zip")
    with pytest.raises(AccessDenied):
        study.export(target=CLAIM, to="../out.zip")


def test_gc_keeps_what_made_a_present_file(study, root, cli):
    study.run("cp total.txt uncited.txt")
    cli("job", "gc", "--older-than", "0s")
    write_files(root, {"raw.csv": ""})
    assert "uncited.txt" in study.stale()


def test_jobs_are_listed_and_explained_by_tools(study):
    newest = study.job_list(task="bash", limit=1)
    [id] = [job["id"] for job in newest["jobs"]]
    assert (newest["truncated"], study.job_info(job=id)["inputs"]["cmd"]) == (True, "sh sum.sh")
    assert "input cmd changed" in study.job_why(job=id)["differences"][0]["text"]


def test_scouthost_claims_lets_another_store_be_checked(root, tmp_path, monkeypatch):
    source = """
        from scouthost import hookimpl
        @hookimpl
        def scouthost_claims(host, file):
            from scouthost_jobs import Claim, Evidence
            cited = Evidence(project=host.root, file="a.txt", digest="0" * 64)
            return [] if file else [Claim(name="wiki:A", file=host.root / "A", home=host.root, evidence=[cited])]
        """
    install_plugin(tmp_path, monkeypatch, "wiki", source)
    assert Study(root).status()["claims"] == [{"name": "wiki:A", "state": "stale", "causes": ["file a.txt is gone"]}]
