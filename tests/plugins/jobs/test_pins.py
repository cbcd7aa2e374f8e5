"""A cited job stays, wherever the record that cites it has gone."""

import shutil
import subprocess

import pytest

from scouthost import ParameterError, ScouthostError
from support.cortex import Cortex, fingerprint
from support.files import write_files
from support.model_server import call, serve_model

pytestmark = pytest.mark.slow

EVERYTHING = ("gc", "--older-than", "0")


@pytest.fixture
def cited(project):
    """A job with one dependency."""
    return project.run("minutes", file="a.txt")


def left(host):
    return set(host.jobs.ids("W"))


def git(root, *arguments):
    subprocess.run(["git", "-c", "user.name=T", "-c", "user.email=t@localhost", *arguments], cwd=root, check=True)


def forget_pins(root):
    """Leave the job store as a release without pins wrote it."""
    shutil.rmtree(root / "var/jobs/.pins")


@pytest.mark.parametrize("is_older_than_pins", [False, True])
def test_a_claim_on_another_branch_keeps_its_job_and_all_behind_it(project, root, host, cited, is_older_than_pins):
    (dependency,) = host.jobs.get(cited).links
    project.run("words", file="b.txt")
    for step in ("init -qb main", "add .", "commit -qm start", "switch -qc idea"):
        git(root, *step.split())
    Cortex(root).write(path="claim", content="c", evidence=[cited[:-12]])
    for step in ("add .", "commit -qm claim", "switch -q main"):
        git(root, *step.split())
    if is_older_than_pins:
        forget_pins(root)
    assert Cortex(root).rows() == []

    for _ in range(2):
        project.job(*EVERYTHING)
    assert left(host) == {cited, dependency}
    for id in (cited, dependency):
        with pytest.raises(ParameterError, match=f"cortex:artifacts/claim.* cites .*job clean --force {id}"):
            project.job("clean", id)
    git(root, "switch", "-q", "idea")
    assert Cortex(root).flags("claim") == []


@pytest.mark.parametrize("is_older_than_pins", [False, True])
def test_a_claim_in_a_store_that_is_no_longer_attached_keeps_its_job(project, root, host, cited, is_older_than_pins):
    write_files(root.parent, {"project/cortex_path_map.yaml": "maps: {lab: ../lab}", "lab/x": ""})
    Cortex(root).write(path="claim", content="c", evidence=[str(host.jobs.get(cited).path)], map="lab")
    (root / "cortex_path_map.yaml").unlink()
    if is_older_than_pins:
        forget_pins(root)
    project.job(*EVERYTHING)
    assert Cortex(root.parent / "lab").flags("claim") == []
    assert len(left(host)) == 2


def test_a_claim_of_another_project_pins_the_job_in_this_one(project, root, host, cited):
    lab = Cortex(root.parent / "lab", allow_read=[root])
    lab.write(path="claim", content="c", evidence=[f"../project/var/jobs/{cited}"])
    project.job(*EVERYTHING)
    assert (len(left(host)), lab.flags("claim")) == (2, [])
    assert project.json("pins", "--json") == [{"job": cited, "cited_by": f"cortex:artifacts/claim of {lab.host.root}"}]


@pytest.mark.parametrize("is_older_than_pins", [False, True])
def test_a_conversation_out_of_sight_keeps_its_turns(project, root, host, monkeypatch, is_older_than_pins):
    with serve_model(monkeypatch) as model:
        model.script(call("cortex_list"), "Nothing.")
        Cortex(root).turn(conversation="c", prompt="What is known?")
    shutil.rmtree(root / "var/cortex")
    if is_older_than_pins:
        forget_pins(root)
    for _ in range(2):
        project.job(*EVERYTHING)
    assert {id.split("/")[1] for id in host.jobs.ids()} >= {"continue", "cortex_list"}


def test_an_agents_claim_from_before_pins_keeps_its_evidence(project, root, host, cited, monkeypatch):
    with serve_model(monkeypatch) as model:
        model.script(call("cortex_write", path="claim", content="c", evidence=[cited]), "Noted.")
        Cortex(root).turn(conversation="c", prompt="Note it.")
    shutil.rmtree(root / "var/cortex/artifacts")
    forget_pins(root)
    project.job(*EVERYTHING)
    assert cited in left(host)


def test_a_claim_that_came_through_git_is_honoured_and_pinned_when_it_is_removed(project, root, host, cited):
    (cortex := Cortex(root)).write(path="claim", content="c", evidence=[cited])
    host.jobs.remove(cortex.job.id)
    forget_pins(root)
    with pytest.raises(ParameterError, match="cortex:artifacts/claim cites it"):
        project.job("clean", cited)
    cortex.remove(type="artifacts", name="claim")
    project.job(*EVERYTHING)
    cortex.restore(name="claim")
    assert cortex.flags("claim") == []


def test_no_door_cleans_a_cited_job_unless_forced(project, root, host, cited, cli):
    uncited = project.run("words", file="b.txt")
    Cortex(root).write(path="claim", content="c", evidence=[cited])
    record, job = host.jobs.get(cited), host.job("W", "minutes", file="a.txt")
    before = fingerprint(record.path), record.info
    for clean in (job.clean, lambda: project.job("clean", uncited, cited)):
        with pytest.raises(ParameterError, match="cortex:artifacts/claim cites it"):
            clean()
    assert "--force" in cli("job", "clean", cited, status=2).stderr
    assert job.run(cache=False) == 1
    assert (fingerprint(record.path), host.jobs.get(cited).info) == before
    assert uncited in left(host)

    project.job("clean", "--force", cited)
    assert cited not in left(host)
    shutil.rmtree(root / "var/cortex")
    job.run()
    project.job(*EVERYTHING)
    assert cited in left(host)


@pytest.mark.parametrize("is_older_than_pins", [False, True])
def test_unpin_lets_go_of_one_record_or_of_one_job(project, root, host, cited, is_older_than_pins):
    only_first = project.run("echo", text="x")
    cortex = Cortex(root)
    cortex.write(path="first", content="c", evidence=[cited, only_first])
    cortex.write(path="second", content="c", evidence=[cited])
    assert "stays for as long as cortex:artifacts/first cites it" in project.job("unpin", only_first).stdout
    shutil.rmtree(root / "var/cortex")
    if is_older_than_pins:
        forget_pins(root)
    (first,) = {row["cited_by"] for row in project.json("pins", "--json") if "first" in row["cited_by"]}

    project.job("unpin", first)
    project.job(*EVERYTHING)
    assert left(host) == {cited, *host.jobs.get(cited).links}
    with pytest.raises(ParameterError, match="a cited job rests on it"):
        project.job("unpin", *host.jobs.get(cited).links)
    assert project.job("unpin", cited).stdout == f"Unpinned {cited}\n"
    project.job(*EVERYTHING)
    assert left(host) == set()
    assert len(list(root.glob("var/jobs/.pins/*"))) == len(host.jobs.pins.all())


def test_a_job_that_cannot_be_pinned_is_named_and_no_link_is_followed(project, root, cited):
    (outside := root.parent / "outside").mkdir()
    (root / "var/jobs/.pins").symlink_to(outside)
    lab = Cortex(root.parent / "lab", allow_read=[root])
    lab.write(path="claim", content="c", evidence=[f"../project/var/jobs/{cited}"])
    assert "could not be pinned" in lab.job.warnings[0]
    assert list(outside.iterdir()) == []


def test_a_damaged_pin_stops_deletion(project, root, host, cited):
    write_files(root, {"var/jobs/.pins/0.json": ""})
    for command in (EVERYTHING, ("clean", cited)):
        with pytest.raises(ScouthostError, match=r"Nothing was deleted.*0\.json is damaged"):
            project.job(*command)
    assert cited in left(host)
