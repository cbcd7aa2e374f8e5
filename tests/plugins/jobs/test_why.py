import pytest

pytestmark = pytest.mark.slow


def said(project, *jobs):
    return [line.strip() for line in project.job("why", *jobs).stdout.splitlines()[2:]]


def test_the_first_job_has_nothing_to_differ_from_though_later_ones_exist(project, cli):
    first = project.run("words", file="a.txt")
    project.run("words", file="b.txt")
    assert "no earlier job" in cli("job", "why", first).stdout


def test_an_input(project):
    project.run("minutes", file="a.txt", speed=2)
    project.run("minutes", file="b.txt", speed=5)
    assert said(project, project.run("minutes", file="a.txt", speed=3)) == ["input speed changed from 2 to 3"]


def test_another_file_is_one_difference(project):
    project.run("words", file="a.txt")
    assert said(project, project.run("words", file="b.txt")) == ['input file changed from "a.txt" to "b.txt"']


def test_a_file_below_a_dependency_is_compared_with_the_same_request_and_not_with_the_latest(project, root):
    earlier = project.run("minutes", file="a.txt")
    project.run("minutes", file="b.txt")
    (root / "a.txt").write_text("edited")
    later = project.run("minutes", file="a.txt")
    assert said(project, later) == ["in its dependency words: file a.txt changed"]
    answer = project.json("why", later, "--json")
    assert answer["compared_with"] == earlier
    assert [(each["kind"], each["name"]) for each in answer["differences"]] == [("file", "a.txt")]


def test_a_helper_is_named_once_for_all_the_jobs_that_use_it(project):
    project.run("total", files=["a.txt", "b.txt"])
    project.edit("text.split()", "list(text)")
    later = project.run("total", files=["a.txt", "b.txt"])
    assert said(project, later) == ["in its dependency words: code workflow:split changed"]


def test_a_pinned_version(project):
    for version in "12":
        project.edit("@task\ndef words", f"@task(version='{version}')\ndef words")
        job = project.run("words", file="a.txt")
    assert said(project, job) == ["code version changed from 1 to 2"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [(["c.txt", "a.txt", "b.txt"], "dependency counts was added (W/words/"), (["b.txt", "a.txt"], "(its order)")],
)
def test_a_list_of_dependencies(project, files, expected):
    project.run("total", files=["a.txt", "b.txt"])
    inputs, dependency = said(project, project.run("total", files=files))
    assert inputs.startswith("input files changed")
    assert expected in dependency


def test_a_read_dependency_with_another_result(project, root):
    project.run("stamped")
    (root / "now").write_text("night")
    assert said(project, project.run("stamped")) == ["dependency time gave another result"]


def test_a_dependency_whose_earlier_record_is_gone(project, root, host):
    project.run("minutes", file="a.txt")
    host.job("W", "words", file="a.txt").clean()
    (root / "a.txt").write_text("edited")
    assert said(project, project.run("minutes", file="a.txt")) == ["dependency words changed"]


def test_a_job_that_ran_again_under_its_own_id_says_why(project, host):
    id = project.run("words", file="a.txt")
    host.jobs.get(id).path.unlink()
    assert "its result is gone" in project.job("why", project.run("words", file="a.txt")).stdout


def test_a_chosen_job_to_compare_with_and_text_that_would_drive_a_terminal(project):
    first = project.run("echo", text="a")
    project.run("echo", text="b")
    last = project.run("echo", text="\x9b2J")
    assert said(project, last, first) == ['input text changed from "a" to "\\x9b2J"']
