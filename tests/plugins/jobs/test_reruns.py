"""A rerun repeats the very call, on inputs that are up to date, and costs nobody their work."""

import shutil

import pytest

from support.files import write_files
from support.projects import write_workflow
from support.results import Study
from support.system import require

pytestmark = pytest.mark.slow

ADJUST = """
@task
def adjust(file: InputFile, background: int = 0, cap: int | None = 1, unit: str | None = None) -> None:
    values = [int(line) - background for line in file.read_text().split()]
    open("adjusted.txt", "w").write(str([min(value, cap or value) for value in values]))
"""


@pytest.fixture
def study(root):
    require("bwrap")
    write_files(root, {"raw.csv": "3\n4\n"})
    return Study(root)


def run_all(study, *commands):
    for command in commands:
        study.run(command)


def test_a_projects_task_is_rerun_with_none_and_with_inputs_named_like_a_commands_options(study, root):
    write_workflow(root, ADJUST)
    study.host.job("W", "adjust", file="raw.csv", background=2, cap=None).run()
    study.claim("adjusted.md", "adjusted.txt")
    assert study.reproduce(target="adjusted.md")["same"]
    write_files(root, {"raw.csv": "9\n"})
    assert study.refreshed() == [("ran", 'adjust(file="raw.csv", background=2)')]
    assert study.text("adjusted.txt") == "[7]"


@pytest.mark.parametrize("target", [None, "answer.txt"])
def test_refresh_updates_an_input_that_is_now_made_in_another_way(target, study, root):
    run_all(study, "sort raw.csv > sorted.csv", "head -1 sorted.csv > answer.txt", "sort -r raw.csv > sorted.csv")
    write_files(root, {"raw.csv": "3\n9\n"})
    study.refresh(target=target)
    assert (study.text("answer.txt"), study.stale()) == ("9\n", set())


def test_refresh_updates_a_file_that_an_edited_script_has_begun_to_read(study, root):
    write_files(root, {"first.sh": "echo none"})
    run_all(study, "sort raw.csv > sorted.csv", "sh first.sh > answer.txt")
    study.bash(cmd="sh first.sh")
    study.claim("printed.md", study.job.id)
    write_files(root, {"first.sh": "head -1 sorted.csv", "raw.csv": "9\n"})
    assert study.refresh(target="printed.md")["claims"][0]["evidence"][0]["new"] == "9"
    write_files(root, {"raw.csv": "8\n"})
    study.refresh()
    assert (study.text("answer.txt"), study.stale()) == ("8\n", {"printed.md"})


def test_a_hand_edit_is_kept_after_a_step_has_changed_the_file_in_place_again(study, root):
    tidy = "sort -ro clean.csv clean.csv"
    run_all(study, "grep . raw.csv > clean.csv", tidy, "head -1 clean.csv > answer.txt")
    write_files(root, {"clean.csv": "4\n3\n77\n", "raw.csv": "1\n"})
    study.run(tidy)
    study.refresh()
    assert (study.text("clean.csv"), study.text("answer.txt")) == ("77\n4\n3\n", "77\n")


def test_an_edit_by_a_file_tool_is_kept_in_a_result_that_is_named_like_a_log(study, root):
    study.run("grep 3 raw.csv > errors.log")
    study.claim("errors.md", "errors.log")
    study.write(path="errors.log", content="mine")
    write_files(root, {"raw.csv": "33\n"})
    assert ([outcome for outcome, _ in study.refreshed()], study.text("errors.log")) == (["kept"], "mine")


def test_refresh_clears_what_a_run_later_than_the_claim_wrote(study, root):
    run_all(study, "mkdir -p parts; split -l1 raw.csv parts/", "cat parts/* > all.txt")
    study.claim("all.md", "all.txt")
    for rows in ("3\n4\n5\n", "1\n"):
        write_files(root, {"raw.csv": rows})
        study.refresh()
        assert (study.text("all.txt"), study.stale()) == (rows, {"all.md"})


def test_a_step_may_replace_its_own_backup_of_a_derived_file_but_no_other(study, root):
    run_all(study, "sort raw.csv > clean.csv", "sed -i.bak s/3/9/ clean.csv")
    write_files(root, {"raw.csv": "3\n5\n"})
    study.refresh()
    assert study.text("clean.csv") == "9\n5\n"
    write_files(root, {"raw.csv": "3\n", "clean.csv.bak": "mine"})
    assert (study.refreshed()[-1][0], study.text("clean.csv.bak")) == ("failed", "mine")


@pytest.mark.parametrize("commands", [["mkdir out", "sort raw.csv > out/a"], ["mkdir out && sort raw.csv > out/a"]])
def test_a_clone_need_not_have_the_folder_of_a_result(commands, study, root, home):
    write_files(root, {".gitignore": "out\n"})
    run_all(study, *commands)
    study.claim("a.md", "out/a")
    clone = study.clone(home)
    assert clone.reproduce(target="a.md")["same"]
    clone.refresh(target="a.md")
    assert clone.text("out/a") == "3\n4\n"
    shutil.rmtree(root / "out")
    study.refresh(target="out/a")
    assert study.text("out/a") == "3\n4\n"


def test_gc_keeps_the_command_that_made_a_file_from_no_other(study, cli):
    study.run("seq 5 > numbers.txt")
    cli("job", "gc", "--older-than", "0s")
    assert study.reproduce(target="numbers.txt")["same"]


def test_a_failed_change_in_place_leaves_no_half_made_file(study, root):
    write_files(root, {"footer.sh": "echo end >> clean.csv"})
    run_all(study, "sort raw.csv > clean.csv", "sh footer.sh", "cat clean.csv > answer.txt")
    write_files(root, {"raw.csv": "1\n", "footer.sh": "exit 1"})
    assert study.refreshed() == [("failed", "sh footer.sh")]
    assert (study.text("clean.csv"), study.stale()) == ("3\n4\nend\n", {"clean.csv", "answer.txt"})
    write_files(root, {"footer.sh": "echo END >> clean.csv"})
    study.refresh()
    assert study.text("answer.txt") == "1\nEND\n"
