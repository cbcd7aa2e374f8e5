"""File tools cannot write the files from which git, clients and editors start programs."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scouthost import AccessDenied, Host
from support.files import tree, write_files
from support.sandbox import git, make_repository


def write(host, path):
    host.job("ComputerUse", "write", path=path, content="x").run()


def refusal(host, path):
    with pytest.raises(AccessDenied) as refused:
        write(host, path)
    return str(refused.value)


@pytest.mark.parametrize(
    ("path", "grant"),
    [
        (".mcp.json", ".mcp.json"),
        (".claude/settings.local.json", ".claude"),
        (".codex/config.toml", ".codex"),
        (".gemini/settings.json", ".gemini"),
        (".cursor/hooks.json", ".cursor"),
        (".VSCode/tasks.json", ".VSCode"),
        (".zed/settings.json", ".zed"),
        (".github/hooks/start.json", ".github/hooks"),
        ("shop.code-workspace", "shop.code-workspace"),
        ("web/app/.idea/workspace.xml", "web/app/.idea"),
        ("web/.envrc", "web/.envrc"),
    ],
)
def test_a_write_is_refused_with_the_flag_that_permits_it(root, host, path, grant):
    assert f"--allow-write {grant} to permit" in refusal(host, path)
    assert tree(root) == {}
    granted = Host(root, allow_write=[grant])
    write(granted, path)
    assert tree(root) == {path: b"x"}
    refusal(granted, "other/.envrc")
    refusal(Host(root, allow_write=[root.parent], allow_git=True), path)


def test_no_other_tool_gets_there(root, host):
    write_files(root, {"template/.vscode/tasks.json": "mine", "own.txt": "x"})
    patch = "--- /dev/null\n+++ b/.mcp.json\n@@ -0,0 +1 @@\n+{}\n"
    calls = [
        ("patch", {"patch": patch}),
        ("copy", {"source": "own.txt", "target": ".envrc"}),
        ("copy", {"source": "template", "target": "new"}),
        ("delete", {"file": "template"}),
    ]
    for task, inputs in calls:
        with pytest.raises(AccessDenied, match="start programs"):
            host.job("ComputerUse", task, **inputs).run()
    assert tree(root).keys() == {"template/.vscode/tasks.json", "own.txt"}


def test_their_neighbours_and_a_project_inside_one_are_writable(root, host):
    for path in (".github/workflows/ci.yml", ".envrc.example", "docs/mcp.json", "vscode/settings.json"):
        write(host, path)
    (project := root / ".claude/worktrees/fix").mkdir(parents=True)
    write(Host(project), "code.py")
    assert (project / "code.py").exists()


def test_what_their_links_lead_to_is_protected(root, host, home):
    make_repository(root, home)
    links = {".envrc": "conf/env", ".cursor/mcp.json": "../servers.json", ".git/hooks/pre-push": "../../bin/check"}
    for link, target in links.items():
        (root / link).parent.mkdir(exist_ok=True)
        (root / link).symlink_to(target)
    for path in (".envrc", "conf/env", "servers.json", "bin/check"):
        refusal(host, path)
    write(host, "bin/other")


@pytest.mark.parametrize("level", ["local", "global", "system", "worktree", "include", "conditional", "environment"])
def test_the_hooks_folder_is_protected_from_the_moment_that_any_level_names_it(root, host, home, monkeypatch, level):
    make_repository(root, home)
    write(host, "tools/hooks/before")
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", str(home / "system"))
    git(root, "config", "extensions.worktreeConfig", "true")
    if level in ("include", "conditional"):
        write_files(root, {"team.inc": "[Core] HooksPath = tools/hooks ; the team's\r\n"})
        key = "include.path" if level == "include" else "includeIf.onbranch:later.path"
        git(root, "config", key, "../team.inc")
        assert "--allow-git" in refusal(host, "team.inc")
    elif level == "environment":
        for name, value in {"COUNT": "1", "KEY_0": "core.hooksPath", "VALUE_0": "tools/hooks"}.items():
            monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    else:
        git(root, "config", f"--{level}", "core.hooksPath", "tools/hooks")
    assert "--allow-git" in refusal(host, "tools/hooks/pre-commit")
    write(host, "tools/other")
    write(Host(root, allow_git=True), "tools/hooks/pre-commit")
    write(Host(root, allow_write=["tools/hooks"]), "tools/hooks/pre-push")


def test_the_hooks_of_outer_inner_and_linked_work_trees(root, home):
    make_repository(root, home)
    git(root, "config", "core.hooksPath", "web/.husky/_")
    git(root, "worktree", "add", "-q", "../tree")
    git(make_repository(root / "vendor/library", home), "config", "core.hooksPath", "hooks")
    (root / "web").mkdir()
    refusal(Host(root / "web"), ".husky/pre-commit")
    refusal(Host(root.parent / "tree"), "web/.husky/_/pre-commit")
    refusal(Host(root), "vendor/library/hooks/pre-commit")


def test_hooks_in_the_project_folder_itself_leave_the_rest_writable(root, host, home):
    git(make_repository(root, home), "config", "core.hooksPath", ".")
    refusal(host, "pre-commit")
    write(host, "code.py")


def test_no_link_can_be_put_on_the_way_to_the_hooks(root, host, home):
    git(make_repository(root, home), "config", "core.hooksPath", "tools/hooks")
    write_files(root, {"mine/hooks/pre-commit": ""})
    (root / "link").symlink_to("mine")
    with pytest.raises(AccessDenied, match="--allow-git"), host.change("move") as change:
        change.move("link", "tools")


@settings(max_examples=30)
@given(name=st.text('aé #;"\\\t=[]', max_size=8).map("h{}k".format), ending=st.sampled_from(["", " ", "/"]))
def test_the_folder_is_read_as_git_writes_it(root, host, name, ending):
    (root / ".git").mkdir(exist_ok=True)
    git(root.parent, "config", "--file", root / ".git/config", "core.hooksPath", name + ending)
    refusal(host, f"{name}{ending}/pre-commit")
    host.access.check_write(f"{name}2/pre-commit")


def test_no_process_is_started_for_a_check(root, home, monkeypatch):
    git(make_repository(root, home), "config", "core.hooksPath", "hooks")
    monkeypatch.delattr(subprocess.Popen, "_execute_child")
    host = Host(root)
    write(host, "a.txt")
    assert "x" in str(host.job("ComputerUse", "read", path="a.txt").run())
