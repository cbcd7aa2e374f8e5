import pytest

from support.files import write_files
from support.sandbox import bash, git, make_repository, output, write_program
from support.system import require

pytestmark = pytest.mark.slow

COMMIT = "echo b >> a.txt && git commit -qam Change"


@pytest.fixture
def repository(root, home):
    return make_repository(root, home)


def test_git_reads_but_commits_only_when_allowed(repository):
    assert output(repository, "git status --short; git log --format=%s") == "Start\n"
    refused = bash(repository, COMMIT)
    assert refused["hint"].startswith(".git/index.lock is read-only")
    assert "--allow-git" in refused["hint"]
    output(repository, COMMIT, allow_git=True)
    assert git(repository, "log", "-1", "--format=%s %an %ae") == "Change Test User user@example.org\n"
    assert git(repository, "status", "--short") == ""


@pytest.mark.parametrize(
    "cmd",
    ["mv .git moved", "echo ../evil > .git/commondir", "touch .git/hooks/pre-commit", "git config core.pager evil"],
)
def test_nothing_can_be_planted_for_git_to_run(repository, cmd):
    before = {path: path.is_file() and path.read_bytes() for path in (repository / ".git").rglob("*")}
    result = bash(repository, cmd)
    assert result["exit_status"] != 0
    assert "--allow-git" in result["hint"]
    assert {path: path.is_file() and path.read_bytes() for path in (repository / ".git").rglob("*")} == before


def test_nested_and_granted_repositories_are_protected(root, home, outside):
    make_repository(root / "vendor/library", home)
    make_repository(outside, home)
    cmd = f"touch vendor/library/.git/x || mv vendor moved || touch {outside}/.git/x || echo held"
    assert output(root, cmd, allow_write=[outside]) == "held\n"


def test_a_submodule_is_protected_however_deep_and_works_as_a_root(repository, home, outside):
    make_repository(outside, home)
    git(repository, "-c", "protocol.file.allow=always", "submodule", "add", str(outside), "node_modules/a b")
    assert "--allow-git" in bash(repository, "echo 'gitdir: evil' > 'node_modules/a b/.git'")["hint"]
    assert output(repository / "node_modules/a b", "git log --format=%s") == "Start\n"


def test_a_worktree_works_and_its_main_checkout_stays_hidden(repository):
    tree = repository.parent / "tree"
    git(repository, "worktree", "add", "-q", str(tree))
    assert output(tree, f"git log --format=%s; ls {repository}") == "Start\n"
    assert "--allow-git" in bash(tree, COMMIT)["hint"]
    assert "--allow-git" in bash(tree, "echo 'gitdir: evil' > .git")["hint"]
    output(tree, COMMIT, allow_git=True)
    assert git(repository, "log", "-1", "--format=%s", "tree") == "Change\n"


def test_a_planted_git_file_opens_no_other_repository(root, home, outside):
    make_repository(outside, home)
    output(root, f"echo 'gitdir: {outside}/.git' > .git", allow_git=True)
    result = bash(root, "git log", allow_git=True)
    assert result["stdout"] == ""
    assert f"--allow-read {outside}/.git" in result["hint"]


def test_a_project_inside_a_repository_is_told_how_to_see_it(repository):
    (project := repository / "part").mkdir()
    assert f"--allow-read {repository} " in bash(project, "git status")["hint"]
    assert output(project, "git log --format=%s", allow_read=[repository]) == "Start\n"


def test_the_identity_for_this_folder_and_global_ignores_carry_over_but_no_token(repository, home):
    files = {
        ".gitconfig": f'[github]\ntoken = s3cret\n[includeIf "gitdir:{repository}/"]\npath = work.inc\n',
        "work.inc": '[user]\nname = "Zoë \\"Z\\" #1"\n',
        ".config/git/ignore": "*.swp\n",
    }
    write_files(home, files)
    assert output(repository, "touch a.swp; git status --short; git config user.name") == 'Zoë "Z" #1\n'
    assert "s3cret" not in output(repository, "git config --list")


@pytest.mark.parametrize("name", ["git", "bwrap"])
def test_a_program_planted_on_path_does_not_run_outside_the_sandbox(repository, outside, monkeypatch, name):
    write_program(repository / "bin" / name, f"touch {outside}/escaped")
    monkeypatch.setenv("PATH", str(repository / "bin"), prepend=":")
    output(repository, "true")
    assert not (outside / "escaped").exists()


@pytest.mark.parametrize("is_link", [True, False])
def test_a_configuration_that_came_with_the_cache_is_replaced(repository, outside, is_link):
    output(repository, "true")
    (file,) = repository.glob("var/cache/exec/gitconfig-*")
    if is_link:
        file.unlink()
        file.symlink_to(outside / "data.txt")
    else:
        file.write_text("[user]\nname = Other\n")
    assert output(repository, f"git config user.name; cat {outside}/data.txt || echo held") == "Test User\nheld\n"
    assert (outside / "data.txt").read_text() == "outside\n"


def test_an_ignore_file_that_a_command_can_redirect_opens_nothing(root, home, outside):
    write_files(home, {".gitconfig": f"[core]\nexcludesFile = {root}/ignore\n"})
    (root / "ignore").symlink_to(outside / "data.txt")
    assert output(root, "cat ignore || echo held") == "held\n"


def test_submodules_that_are_named_many_times_are_searched_once(root):
    write_files(root, {f"{'m/' * depth}.gitmodules": "path = m\n" * 20 for depth in range(12)})
    write_files(root, {f"{'m/' * 12}.git": "gitdir: elsewhere\n"})
    assert output(root, f"rm {'m/' * 12}.git || echo held") == "held\n"


@pytest.mark.parametrize("level", [[], ["--local"]], ids=["global", "local"])
def test_large_files_go_through_lfs(repository, level):
    require("git-lfs")
    git(repository, "lfs", "install", *level)
    files = {".gitattributes": "*.bin filter=lfs -text\n", "same.bin": "same\n", "edited.bin": "first\n"}
    write_files(repository, files)
    git(repository, "add", ".")
    git(repository, "commit", "-qm", "Add data")
    write_files(repository, {"edited.bin": "later\n"})
    # git takes the files' content through the filter only when their times have changed.
    look = "touch -d 2001-01-01 *.bin; git status --short && git cat-file --filters HEAD:edited.bin"
    # The machine's own configuration may have the filter too.
    look = f"export GIT_CONFIG_NOSYSTEM=1; {look}"
    assert output(repository, look) == " M edited.bin\nfirst\n"

    commit = "export GIT_CONFIG_NOSYSTEM=1; git commit -qam Change; rm *.bin; git restore .; cat edited.bin"
    assert output(repository, commit, allow_git=True) == "later\n"
    assert git(repository, "show", "HEAD:edited.bin").startswith("version https://git-lfs.github.com/spec/v1")
    assert git(repository, "cat-file", "--filters", "HEAD:edited.bin") == "later\n"


def test_git_stops_at_a_global_filter_that_it_would_skip(repository, home):
    git(repository, "config", "--global", "filter.hide.clean", "sed s/s3cret/hidden/")
    write_files(home, {".config/git/attributes": "*.conf filter=hide\n"})
    write_files(repository, {"db.conf": "s3cret\n"})
    refused = bash(repository, "git config --list; git add db.conf", allow_git=True)
    assert "The filter hide is set in the global git configuration" in refused["stderr"]
    assert "git config filter.NAME.clean" in refused["hint"]
    assert "s3cret" not in refused["stdout"]
    assert git(repository, "ls-files") == "a.txt\n"
    git(repository, "config", "filter.hide.clean", "sed s/s3cret/hidden/")
    assert output(repository, "git add db.conf; git show :db.conf", allow_git=True) == "hidden\n"


def test_git_waits_for_no_editor(root, home):
    make_repository(root, home)
    git(root, "config", "core.editor", "sleep 600 #")
    assert bash(root, "git commit -q --amend", timeout=60, allow_git=True)["exit_status"] == 0
