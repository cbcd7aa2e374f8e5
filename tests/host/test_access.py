"""No file tool gets out of the project, or into what is protected."""

import pytest

from scouthost import AccessDenied, Caller, Grant, Host, ParameterError, ToolSpec
from support.files import tree, write_files
from support.plugins import install_plugin
from support.projects import write_workflow

EDIT = {"operation": "replace", "selector": "secret", "replacement": "x", "expect_matches": 1}
READS = {
    "read": lambda path: {"path": path},
    "file_stats": lambda path: {"file": path},
    "search": lambda path: {"path": path, "query": "secret"},
    "list_directory": lambda path: {"directory": path},
    "copy": lambda path: {"source": path, "target": "stolen"},
}
WRITES = {
    "write": lambda path: {"path": path, "content": "x"},
    "precise_edit": lambda path: {"path": path, **EDIT},
    "copy": lambda path: {"source": "own.txt", "target": path, "overwrite": True},
    "delete": lambda path: {"file": path},
}
THROUGH_A_PARENT = [
    "../project-2/secret.txt",
    "{outside}/secret.txt",
    "sub/../../project-2/secret.txt",
    "missing/../../project-2/secret.txt",
    "folder_link/secret.txt",
    "folder_link/new/deep.txt",
    "folder_link/../project-2/secret.txt",
    "missing/../folder_link/secret.txt",
    "loop/../folder_link/secret.txt",
    "~/secret.txt",
]


@pytest.fixture
def outside(root):
    """A folder whose name starts as the project's does, and links that lead to it."""
    folder = root.with_name("project-2")
    write_files(folder, {"secret.txt": "secret"})
    write_files(root, {"own.txt": "own", "sub/x": ""})
    (root / "folder_link").symlink_to(folder)
    (root / "file_link").symlink_to(folder / "secret.txt")
    (root / "dangling").symlink_to(folder / "new.txt")
    (root / "loop").symlink_to("loop")
    return folder


@pytest.mark.parametrize("path", [*THROUGH_A_PARENT, "file_link", "dangling"])
def test_no_tool_gets_out(host, outside, path):
    tools = [*READS.items(), *WRITES.items()]
    for task, inputs in tools if path in THROUGH_A_PARENT else tools[:-1]:
        with pytest.raises(AccessDenied):
            host.job("ComputerUse", task, **inputs(path.format(outside=outside))).run()
    assert tree(outside) == {"secret.txt": b"secret"}


def test_walking_tools_do_not_follow_links_out(root, host, outside):
    (root / "sub/link").symlink_to(outside)
    assert host.job("ComputerUse", "search", query="secret").run()["matches"] == []
    assert host.job("ComputerUse", "list_directory", directory=".").run()["files"] == ["own.txt", "sub/x"]
    host.job("ComputerUse", "copy", source="sub", target="twin").run()
    assert (root / "twin/link").is_symlink()
    write_files(root, {"payload/link/secret.txt": "x"})
    with pytest.raises(ParameterError, match="is a link"):
        host.job("ComputerUse", "copy", source="payload", target="sub", overwrite=True).run()
    for path in ("sub", "file_link", "folder_link"):
        host.job("ComputerUse", "delete", file=path).run()
    assert tree(outside) == {"secret.txt": b"secret"}


def test_a_link_planted_after_the_job_was_made_is_caught(root, host, outside):
    job = host.job("ComputerUse", "write", path="later/secret.txt", content="x")
    (root / "later").symlink_to(outside)
    with pytest.raises(AccessDenied):
        job.run()


def test_a_refusal_names_the_flag_which_then_grants_just_that(root, outside, cli):
    read = ("ComputerUse", "read", "--path", "file_link")
    assert f"--allow-read {outside}" in cli("workflow", "task", *read, status=2).stderr
    assert cli("workflow", "task", *read, "--allow-read", outside).stdout == "secret\n"
    with pytest.raises(AccessDenied, match="--allow-write"):
        Host(root, allow_read=[outside]).job("ComputerUse", "write", path="file_link", content="x")
    Host(root, allow_write=[outside]).job("ComputerUse", "write", path="file_link", content="x").run()
    assert tree(outside) == {"secret.txt": b"x"}


@pytest.mark.parametrize(
    "path",
    [
        "plugins.toml",
        "real.toml",
        ".git/hooks/pre-commit",
        ".GIT/config",
        "vendor/.git/config",
        "var/jobs/W/t/x",
        "var/journal/x",
    ],
)
def test_protected_paths_cannot_be_written(root, host, path):
    write_files(root, {"real.toml": "", "own.txt": ""})
    (root / "plugins.toml").symlink_to("real.toml")
    for task, inputs in WRITES.items():
        with pytest.raises(AccessDenied, match="read-only"):
            host.job("ComputerUse", task, **inputs(path)).run()


@pytest.mark.parametrize("path", [".", "var", "vendor"])
def test_a_folder_that_holds_a_protected_path_cannot_be_deleted(root, host, path):
    write_files(root, {"vendor/.git/config": "", "vendor/code.py": ""})
    with pytest.raises(AccessDenied):
        host.job("ComputerUse", "delete", file=path).run()
    assert len(tree(root)) == 2


def test_git_and_the_rest_of_var_can_be_written_when_allowed(root):
    for path in (".git/config", "var/log/mine.log"):
        Host(root, allow_git=True).job("ComputerUse", "write", path=path, content="x").run()
        assert (root / path).read_text() == "x"


def test_scouthost_protected_paths_and_scouthost_storage_maps_give_a_plugin_its_own_store(root, tmp_path, monkeypatch):
    source = """
        from pathlib import Path
        from scouthost import ProtectedPath, StorageMap, hookimpl
        @hookimpl
        def scouthost_protected_paths():
            return [ProtectedPath(Path("var/notes"), "it holds notes")]
        @hookimpl
        def scouthost_storage_maps(host, store):
            return [StorageMap("team", host.root.parent / "team", writable=False, rank=15)]
        """
    install_plugin(tmp_path, monkeypatch, "notes", source)
    host = Host(root)
    current, team, *others = maps = host.storage_maps("var/notes")
    assert [each.name for each in maps] == ["current", "team", "lib", "user"]
    with pytest.raises(AccessDenied, match="it holds notes"):
        host.job("ComputerUse", "write", path="var/notes/a", content="x")
    with host.change("note", stores=maps) as change:
        change.write(current.directory / "a", "x")
        change.write(others[-1].directory / "a", "y")
        with pytest.raises(AccessDenied, match="read-only map team"):
            change.write(team.directory / "a", "x")
    assert [(each.directory / "a").read_text() for each in (current, others[-1])] == ["x", "y"]
    assert list(host.journal.entries()) == []


def granted(host, *specs):
    return host.acting_for(Caller(grant=Grant(tuple(map(ToolSpec.parse, specs)))))


def test_a_grant_restricts_tasks_and_inputs_and_is_inherited(root, host):
    write_workflow(root, '@task(effect="read")\ndef relay(job: Context):\n    job.host.job("ComputerUse", "pwd").run()')
    write_files(root, {"a": "1\n2\n"})
    narrow = granted(host, "ComputerUse read path limit=1", "W")
    assert narrow.job("ComputerUse", "read", path="a").run() == "1"
    for inputs in ({"limit": 2}, {"start": 1}):
        with pytest.raises(AccessDenied, match="Leave out"):
            narrow.job("ComputerUse", "read", path="a", **inputs)
    for workers in (None, "local"):
        with pytest.raises(AccessDenied, match="--tool 'ComputerUse pwd'"):
            narrow.job("W", "relay").run(executor=workers)


def test_a_caller_without_the_workflow_or_the_authoring_tools_cannot_have_its_code_loaded(root, host):
    write_workflow(root, "open(Path(__file__).with_name('ran'), 'w').close()")
    with pytest.raises(AccessDenied, match="--tool W"):
        granted(host, "ComputerUse").workflow("W")
    assert not (root / "ran").exists()
    assert granted(host, "ScoutCoder").workflow("W").name == "W"


def test_tools_only_narrow_a_grant(host):
    narrow = granted(host, "ComputerUse read path start limit=1")
    [tool] = narrow.tools(["ComputerUse read path"])
    assert (list(tool.schema()["properties"]), tool.fill({"path": "a"})) == (["path"], {"path": "a", "limit": "1"})
    for spec in ("ComputerUse", "ComputerUse write", "ComputerUse read path chars", "ComputerUse read limit=2"):
        with pytest.raises(AccessDenied):
            narrow.tools([spec])


@pytest.mark.parametrize("text", ["W", "W t", "W t a b", "W t a 'b=x y'", "W t noinputs", "'../my flow' t b="])
def test_a_tool_spec_reads_back(text):
    assert str(ToolSpec.parse(text)) == text


@pytest.mark.parametrize("text", ["", "W 'open", "W t $x", "ComputerUse read noinputs", "ComputerUse read path pth"])
def test_a_wrong_tool_spec_is_refused(host, text):
    with pytest.raises(ParameterError, match="tool spec"):
        host.tools([text])


@pytest.mark.parametrize("grant", ["allow_read", "allow_write"])
@pytest.mark.parametrize("path", ["data", "data/inner", "../way"])
def test_a_folder_is_not_granted_through_a_link_that_tools_can_redirect(root, grant, path):
    write_files(root.parent, {"big/inner/a.txt": "a"})
    (root / "data").symlink_to(root.parent / "big")
    (root.parent / "way").symlink_to(root / "data")
    (root.parent / "safe").symlink_to("big")
    with pytest.raises(ParameterError, match=f"could redirect. If you mean {root.parent}/big"):
        Host(root, **{grant: [path]})
    assert Host(root, **{grant: ["../safe"]}).access.may_read("data/inner/a.txt")
