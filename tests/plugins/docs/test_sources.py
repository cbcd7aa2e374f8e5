import codecs
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from scouthost import AccessDenied, ParameterError
from support.files import write_files
from support.scoutcoder import TRIPWIRE, WORKFLOW, task_file

REPOSITORY = Path(__file__).parents[3]


def test_repos_are_the_manual_the_checkouts_that_exist_and_the_plugins(coder, gear, home):
    write_files(home, {"git/private/README.md": "mine"})
    repos = coder.help_list_repos()
    assert repos[:2] == ["scouthost", "scout-gear"]
    assert not {"scout-ai", "private", "ScoutCoder", "Demo"} & set(repos)
    assert all(coder.help_list_repo_documents(repo=each) for each in repos)
    readme = coder.help_get_repo_document(repo="scouthost-docs", document="README.md")
    assert readme.startswith("# scouthost-docs\n")
    assert coder.help_get_repo_document(repo="private", document="README.md") == "mine"


def test_identifiers(coder, gear):
    assert coder.help_list_repo_documents(repo="scout-gear") == [
        "README.md",
        "deep/both.md",
        "doc/README.md",
        "research/both.md",
        "research/old/idea.md",
        "same.md",
        "user/Cookbook.md",
    ]


@pytest.mark.parametrize(
    ("document", "file"),
    [
        ("README.md", "README.md"),
        ("user/Cookbook.md", "doc/user/Cookbook.md"),
        ("research/both.md", "research/both.md"),
        ("same.md", "docs/same.md"),
        ("Cookbook.md", "doc/user/Cookbook.md"),
        ("Cook*", "doc/user/Cookbook.md"),
        ("example.rb", "doc/user/example.rb"),
        ("both.md", "docs/deep/both.md"),
        ("doc/same.md", "doc/same.md"),
        ("idea.md", "research/old/idea.md"),
        ("./Cookbook", "doc/user/Cookbook.md"),
    ],
)
def test_the_fallback_chain(coder, gear, document, file):
    assert coder.help_get_repo_document(repo="scout-gear", document=document) == file


@pytest.mark.parametrize(
    "document", ["nothing.md", "NOTES.md", "lib/code.md", ".hidden.md", "user", "", ".", "[", "\0"]
)
def test_a_miss_lists_ten_documents(coder, gear, document):
    write_files(gear, {f"doc/z{number}.md": "" for number in range(5)})
    with pytest.raises(ParameterError, match=r"It has: README.md(, [^,]+){9} and 2 more"):
        coder.help_get_repo_document(repo="scout-gear", document=document)


def test_there_is_no_way_out_of_a_source(coder, gear, home):
    write_files(home, {"secret.md": "secret", "far/secret.md": "secret", "README.md": "secret"})
    (gear / "README.md").unlink()
    (gear / "doc/README.md").unlink()
    for link, target in {"README.md": "secret.md", "doc/link.md": "secret.md", "doc/in": "far", "doc2": "far"}.items():
        (gear / link).symlink_to(home / target)
    links = ["README.md", "link.md", "in/secret.md", "doc2/secret.md", "secret.md"]
    for document in ["../../secret.md", "doc/../../../secret.md", str(home / "secret.md"), *links]:
        with pytest.raises(ParameterError):
            coder.help_get_repo_document(repo="scout-gear", document=document)
    assert not set(links) & set(coder.help_list_repo_documents(repo="scout-gear"))
    assert coder.help_search(query="secret", repo="scout-gear") == []
    for repo in ["..", "../far", str(home), "~", "~/", ""]:
        with pytest.raises(ParameterError):
            coder.help_list_repo_documents(repo=repo)


def test_an_unknown_source(coder, gear):
    with pytest.raises(ParameterError, match=r"Unknown repo or workflow: scout-geer\. Did you mean scout-gear"):
        coder.help_list_repo_documents(repo="scout-geer")


def test_a_document_as_windows_saves_it(coder, gear):
    files = {"doc/a.md": codecs.BOM_UTF8 + "é\r\n".encode(), "doc/b.md": "é".encode("cp1252")}
    write_files(gear, {**files, "doc/c.md": "x".encode("utf-16-le"), "doc/d.md": b"x" * (4 << 20) + b"x"})
    assert coder.help_get_repo_document(repo="scout-gear", document="a.md") == "é\n"
    for document, cure in {"b.md": "Save it as UTF-8", "c.md": "Save it as UTF-8", "d.md": "over 4 MiB"}.items():
        with pytest.raises(ParameterError, match=cure):
            coder.help_get_repo_document(repo="scout-gear", document=document)


def test_each_workflow_is_a_source_and_reading_it_runs_no_code(coder, root, home, monkeypatch):
    monkeypatch.chdir(root)
    files = {"workflow.py": WORKFLOW.replace("Demo", "Mine") + TRIPWIRE, "README.md": "read me", "docs/a.md": "a"}
    write_files(home / ".scout/workflows/Mine", files)
    workflows = coder.help_list_workflows()
    assert workflows == sorted(set(workflows))
    listed = {each: coder.help_list_repo_documents(repo=each) for each in workflows}
    assert (listed["Mine"], listed["Demo"], listed["ScoutCoder"]) == (["README.md", "a.md"], [], ["README.md"])
    assert coder.help_workflow(workflow="Mine") == "read me"
    write_files(home / ".scout/workflows/Mine", {"workflow.md": "preferred"})
    assert coder.help_workflow(workflow="Mine") == "preferred"
    write_files(home / "git/Mine", {"README.md": "checkout"})
    assert coder.help_get_repo_document(repo="Mine", document="README.md") == "checkout"
    assert not (root / "ran").exists()


def test_a_workflow_without_a_page_gets_one_from_its_tasks(coder, root):
    write_files(root, {"share/tasks/f.py": task_file("f", parameters="n: int")})
    assert coder.help_workflow(workflow="Demo") == "# Demo\n\n# Tasks\n\n## f\n\nOf f.\n\n- `n` (integer, required)\n"
    assert "\n## help_search\n" in coder.help_workflow(workflow="ScoutCoder")
    with pytest.raises(ParameterError, match="Unknown workflow: Dem"):
        coder.help_workflow(workflow="Dem")
    with pytest.raises(AccessDenied):
        coder.help_workflow(workflow="../far")


def test_the_manual_is_the_repositorys_docs_folder(coder):
    pages = sorted((REPOSITORY / "docs").glob("*.md"))
    assert {page.name for page in pages} <= set(coder.help_list_repo_documents(repo="scouthost"))
    text = coder.help_get_repo_document(repo="scouthost", document="authoring.md")
    assert text == (REPOSITORY / "docs/authoring.md").read_text()


@pytest.mark.slow
def test_the_manual_ships_in_a_wheel_built_directly_or_from_the_source_archive(tmp_path):
    def build(source, target):
        folder = tmp_path / f"{source.name}-{target}"
        subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", target, "-d", folder], cwd=source, check=True)
        return next(folder.iterdir())

    with tarfile.open(build(REPOSITORY / "plugins/docs", "sdist")) as archive:
        archive.extractall(tmp_path / "unpacked", filter="data")
    for source in (REPOSITORY / "plugins/docs", *(tmp_path / "unpacked").iterdir()):
        with zipfile.ZipFile(build(source, "wheel")) as wheel:
            page = wheel.read("scouthost_docs/manual/authoring.md")
        assert page == (REPOSITORY / "docs/authoring.md").read_bytes()
