"""Programs under the home folder run, and the rest of it stays hidden."""

import os
import sys
import venv

import pytest

from support.files import write_files
from support.sandbox import bash, output, user_settings, write_program

pytestmark = pytest.mark.slow

SECRETS = (".ssh/key", ".local/share/keyrings/key", ".cargo/credentials.toml", "work/other/.env", "share/notes")


def assert_home_is_hidden(root, home):
    write_files(home, dict.fromkeys(SECRETS, "s3cret"))
    assert bash(root, "grep -rl s3cret ~")["stdout"] == ""


@pytest.mark.parametrize(
    ("folder", "needs", "marks"),
    [
        (".pyenv/shims", ".pyenv/versions/3.12/data", []),
        ("miniconda3/envs/x/bin", "miniconda3/envs/x/ssl/data", ["miniconda3/envs/x/conda-meta/history"]),
        ("miniconda3/condabin", "miniconda3/bin/data", ["miniconda3/conda-meta/history"]),
        (".nvm/versions/node/v22/bin", ".nvm/versions/node/v22/lib/node_modules/data", []),
        (".cargo/bin", ".rustup/toolchains/data", []),
        (".local/bin", ".local/lib/python3.12/data", []),
        ("opt/ruby/bin", "opt/ruby/share/data", ["opt/ruby/lib/ruby/3.3.0/set.rb"]),
        ("opt/samtools/bin", "opt/samtools/libexec/data", ["opt/samtools/lib/libhts.so.3"]),
        ("sdk/go/bin", "sdk/go/src/data", ["sdk/go/pkg/tool/compile", "sdk/go/bin/go", "sdk/go/VERSION"]),
        ("work/other/node_modules/.bin", "work/other/node_modules/tool/data", []),
        ("bin", "bin/data", []),
    ],
)
def test_a_toolchain_on_path_is_readable(root, home, monkeypatch, folder, needs, marks):
    monkeypatch.delenv("RUSTUP_HOME", raising=False)
    write_files(home, dict.fromkeys([needs, *marks], "works\n"))
    write_program(home / folder / "tool", f"cat ~/{needs}")
    monkeypatch.setenv("PATH", str(home / folder), prepend=os.pathsep)
    assert output(root, f"tool; touch ~/{folder}/x || echo held") == "works\nheld\n"
    assert_home_is_hidden(root, home)


@pytest.mark.parametrize(
    ("folder", "others"),
    [
        ("bin", []),
        ("bin", ["lib/modules/billing.js", "shims/node.js", "pkg/tool/main.go"]),
        ("bin", ["lib/libother.so", "Makefile"]),
        ("bin", ["pyvenv.cfg", "pyproject.toml"]),
        (".bin", []),
        (".", [".git/HEAD"]),
    ],
)
@pytest.mark.parametrize("is_linked", [False, True])
def test_of_another_project_only_the_programs_are_shown(root, home, monkeypatch, folder, others, is_linked):
    other = home / "work/other"
    write_files(other, dict.fromkeys(["lib/settings.rb", "share/customers.csv", "notes.txt", *others], "private"))
    program = write_program(other / folder / "tool", "echo works")
    if is_linked:
        (home / ".local/bin").mkdir(parents=True)
        (home / ".local/bin/tool").symlink_to(program)
    monkeypatch.setenv("PATH", str(home / ".local/bin" if is_linked else program.parent), prepend=os.pathsep)
    result = bash(root, f"tool; cat {other}/lib/settings.rb {other}/share/customers.csv {other}/notes.txt")
    assert result["stdout"] == "works\n"
    assert f"--allow-read {other}/lib " in result["hint"]


def test_home_on_path_is_not_shown(root, home, monkeypatch):
    monkeypatch.setenv("PATH", f"{home}:{home.parent}:.::/gone", prepend=os.pathsep)
    assert_home_is_hidden(root, home)


def test_a_tool_that_pipx_linked_finds_its_environment(root, home, monkeypatch):
    environment = home / ".local/share/pipx/venvs/tool"
    venv.create(environment, symlinks=True)
    write_program(environment / "bin/tool", f"{environment}/bin/python -c 'import sys; print(sys.prefix)'")
    (home / ".local/bin").mkdir()
    (home / ".local/bin/tool").symlink_to(environment / "bin/tool")
    monkeypatch.setenv("PATH", f"{home}/.local/bin:/usr/bin:/bin")
    assert output(root, "tool") == f"{environment}\n"
    assert_home_is_hidden(root, home)


@pytest.mark.parametrize("is_linked", [False, True])
def test_the_projects_environment_comes_first(host, root, home, monkeypatch, is_linked):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    venv.create(home / "envs/project" if is_linked else root / ".venv", symlinks=True)
    if is_linked:
        (root / ".venv").symlink_to(home / "envs/project")
    result = host.job("ComputerUse", "python", code="import sys; print(sys.prefix, sys.version)").run()
    assert result["stdout"] == f"{root}/.venv {sys.version}\n"


@pytest.mark.parametrize(
    ("variables", "is_on_path", "is_chosen"),
    [
        ("", False, False),
        ("", True, False),
        ("VIRTUAL_ENV={}", False, False),
        ("VIRTUAL_ENV={}", True, True),
        ("CONDA_PREFIX={} CONDA_DEFAULT_ENV=other", True, True),
        ("CONDA_PREFIX={} CONDA_DEFAULT_ENV=base", True, False),
    ],
)
def test_scouthosts_environment_is_next_unless_one_is_active(root, home, monkeypatch, variables, is_on_path, is_chosen):
    venv.create(other := home / "envs/other", symlinks=True)
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    for name, value in (each.split("=") for each in variables.split()):
        monkeypatch.setenv(name, value.format(other))
    monkeypatch.setenv("PATH", f"{other}/bin:/usr/bin:/bin" if is_on_path else "/usr/bin:/bin")
    cmd = "python -c 'import os, sys; print(sys.prefix, os.access(sys.prefix, os.W_OK))'"
    assert output(root, cmd) == f"{other if is_chosen else sys.prefix} False\n"
    assert_home_is_hidden(root, home)


def test_scouthosts_environment_is_not_shown_to_a_project_that_has_its_own(root, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    venv.create(root / ".venv", symlinks=True)
    assert output(root, f"test -e '{sys.prefix}/pyvenv.cfg' || echo hidden") == "hidden\n"


def test_passing_every_variable_leaves_the_projects_environment_first(root, home):
    user_settings(home, 'pass_env = ["*"]')
    write_program(root / ".venv/bin/python3", "echo the projects")
    assert output(root, "python3 -V") == "the projects\n"


@pytest.mark.parametrize("prefix", [".local", "."])
def test_a_python_installed_among_the_users_files_runs_without_them(root, home, prefix):
    write_files(home, {f"{prefix}/lib/python3.12/os.py": "works\n"})
    python = write_program(home / prefix / "bin/python3.12", f"cat ~/{prefix}/lib/python3.12/os.py")
    write_files(root, {".venv/pyvenv.cfg": f"home = {python.parent}\n"})
    (root / ".venv/bin").mkdir()
    (root / ".venv/bin/python").symlink_to(python)
    assert output(root, "python") == "works\n"
    assert_home_is_hidden(root, home)


@pytest.mark.parametrize("plant", ["ln -s ~/.ssh lib", "ln -sf ~/work/other/bin/tool bin/tool"])
def test_a_program_linked_from_the_project_runs_and_opens_nothing(root, home, monkeypatch, plant):
    write_program(home / "work/other/bin/tool", "echo s3cret")
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/tool").symlink_to(write_program(root / "bin/tool", "echo works"))
    monkeypatch.setenv("PATH", f"{home}/.local/bin", prepend=os.pathsep)
    assert output(root, f"tool; {plant}") == "works\n"
    (home / ".local/bin/installed-later").touch()  # so that the toolchains are found anew, as in a new process
    assert_home_is_hidden(root, home)


def test_links_on_the_way_to_a_toolchain_work(root, home, monkeypatch):
    write_program(home / "versions/2/bin/tool", "echo works")
    (home / "current").symlink_to("versions/2")
    (linked_home := root.parent / "home").symlink_to(home)
    monkeypatch.setenv("HOME", str(linked_home))
    monkeypatch.setenv("PATH", f"{linked_home}/current/bin", prepend=os.pathsep)
    assert output(root, "tool; ~/current/bin/tool") == "works\nworks\n"


@pytest.mark.parametrize(
    "plant",
    [
        "mkdir .venv; ln -s ~/.ssh .venv/bin",
        "mkdir -p .venv/bin; ln -s ~/.ssh/key .venv/bin/python; echo home = ~/.ssh/bin > .venv/pyvenv.cfg",
        "mkdir -p .venv/bin; mkfifo .venv/pyvenv.cfg .gitmodules .git",
    ],
)
def test_a_planted_environment_shows_nothing(root, home, plant):
    output(root, plant)
    assert_home_is_hidden(root, home)


def test_python_version_chooses_among_pyenvs_and_uvs_or_says_that_it_did_not(root, home, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "UV_PYTHON_INSTALL_DIR"):
        monkeypatch.delenv(name, raising=False)
    uv = ".local/share/uv/python/cpython-3.8.2-linux-x86_64-gnu"
    for folder in (".pyenv/versions/3.9.2", ".pyenv/versions/3.9.18", ".pyenv/versions/3.90.1", uv):
        write_program(home / folder / "bin/python", f"echo {folder}")
    for pin, expected in (("# ours\r\n3.9\r\n", ".pyenv/versions/3.9.18"), ("cpython@3.8", uv)):
        (root / ".python-version").write_text(pin)
        assert bash(root, "python") == {"stdout": f"{expected}\n", "stderr": "", "exit_status": 0}
    for pin in ("3.7", "../versions/3.9.2"):
        (root / ".python-version").write_text(pin)
        assert f"asks for {pin}, but" in bash(root, "python -V")["warning"]
    (root / ".python-version").write_text("{}.{}".format(*sys.version_info))
    assert "warning" not in bash(root, "python -V")
