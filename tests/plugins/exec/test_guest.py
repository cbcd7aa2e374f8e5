"""Leaving a project as it was: its builds, and a /tmp that lies outside it."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile

import pytest

from scouthost import AccessDenied, Host
from support.files import write_files
from support.sandbox import bash, output

PROJECT = '[project]\nname = "my-shop"  # ours\nversion = "1"\n'
HATCHLING = f'{PROJECT}[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
SETUPTOOLS = f'{PROJECT}[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n'
PACKAGE = {"my_shop/__init__.py": "", "my_shop/cart/__init__.py": "", "tests/__init__.py": ""}


def call(host, task, **inputs):
    return host.job("ComputerUse", task, **inputs).run()


def findings(root):
    from scouthost_exec.packaging import check_builds

    return list(check_builds(Host(root)))


def sdist_names(root):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "sdist"], cwd=root, check=True)
    with tarfile.open(next(root.glob("dist/*.tar.gz"))) as archive:
        return {name.partition("/")[2] for name in archive.getnames()}


def wheel_names(root):
    shutil.rmtree(root / "build", ignore_errors=True)
    code = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    if subprocess.run([sys.executable, "-c", code], cwd=root, capture_output=True).returncode:
        return None
    with zipfile.ZipFile(next(root.glob("dist/*.whl"))) as archive:
        return {name for name in archive.namelist() if "-info/" not in name}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("more", "own"),
    [
        ("", {}),
        ('[tool.hatch.build]\nexclude = ["/tests"]\n', {"var/data.csv": "1"}),
        ('[tool.ruff]\n[tool.hatch.build.targets]\nsdist = { exclude = ["/tests"] }\n', {}),
    ],
)
def test_doctor_keeps_the_records_out_of_a_hatchling_sdist(root, host, cli, more, own):
    write_files(root, {"pyproject.toml": HATCHLING + more, ".gitignore": ".env\n", ".env": "KEY=1"} | PACKAGE | own)
    clean = sdist_names(root)
    call(host, "write", path=".env", content="KEY=2")
    assert any(name.startswith("var/journal") for name in sdist_names(root))
    assert "doctor --fix" in cli("doctor").stdout
    assert "fixed" in cli("doctor", "--fix").stdout
    assert sdist_names(root) == clean
    assert not findings(root)
    assert "# ours" in (root / "pyproject.toml").read_text()
    host.undo()
    assert (root / "pyproject.toml").read_text() == HATCHLING + more


@pytest.mark.slow
def test_a_build_in_the_sandbox_sees_no_old_copies_and_is_warned(root, host):
    write_files(root, {"pyproject.toml": HATCHLING, ".gitignore": ".env\n", ".env": "KEY=old"} | PACKAGE)
    call(host, "write", path=".env", content="KEY=new")
    result = bash(root, "python -m hatchling build -t sdist && ! tar xzOf dist/*.tar.gz | grep KEY=ol[d]")
    assert result["exit_status"] == 0
    assert "doctor --fix" in result["warning"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("more", "files"),
    [("", PACKAGE), ("", {"shop.py": "", "conftest.py": ""}), ("[tool.setuptools.packages.find]\n", PACKAGE)],
)
def test_doctor_gives_a_flat_setuptools_project_its_own_wheel_back(root, host, more, files):
    write_files(root, {"pyproject.toml": SETUPTOOLS + more} | files)
    clean = wheel_names(root)
    assert clean
    write_files(root, {"var/jobs/W/python/script.py": ""})
    assert wheel_names(root) != clean
    (finding,) = findings(root)
    finding.fix()
    shutil.rmtree(next(root.glob("*.egg-info")), ignore_errors=True)
    assert wheel_names(root) == clean
    assert not findings(root)


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"pyproject.toml": "[broken"},
        {"pyproject.toml": HATCHLING, ".gitignore": "var/\n"},
        {"pyproject.toml": f'{HATCHLING}[tool.hatch.build.targets.sdist]\nonly-include = ["my_shop"]\n'},
        {"pyproject.toml": f'{HATCHLING}[tool.hatch.build]\ninclude = ["/my_shop"]\n'},
        {"pyproject.toml": SETUPTOOLS, "src/my_shop/__init__.py": ""},
        {"pyproject.toml": SETUPTOOLS, "setup.py": "setup(packages=['my_shop'])"},
    ],
)
def test_builds_that_are_safe_are_left_alone(root, files):
    write_files(root, files)
    assert not findings(root)


def test_tmp_lies_outside_the_project_and_file_tools_share_it(root, host, outside):
    name = f"/tmp/copy-{os.urandom(8).hex()}"
    write_files(root, {"a.txt": "needle\n"})
    assert output(root, f"cp -r . {name} && find . -name a.txt") == "./a.txt\n"
    assert call(host, "read", path=f"{name}/a.txt") == "needle\n"
    call(host, "write", path=f"{name}.py", content="print(open(__file__).read()[:5])")
    assert call(host, "python", file=f"{name}.py")["stdout"] == "print\n"
    # Results name the real path, which works in a command too.
    assert output(root, f"cat {host.access.resolve(name)}/a.txt") == "needle\n"
    assert not os.path.exists(name)
    assert not Host(outside).access.check_read(name).exists()
    assert os.stat(host.access.scratch).st_mode & 0o077 == 0


def test_tmp_leads_file_tools_nowhere_else(root, host, outside):
    name = f"/tmp/link-{os.urandom(8).hex()}"
    output(root, f"ln -s {outside} {name}")
    with tempfile.NamedTemporaryFile(dir="/tmp") as machines:
        for path in (f"{name}/data.txt", machines.name, f"/tmp/x/../../{outside}/data.txt"):
            with pytest.raises(AccessDenied, match="--allow-read"):
                call(host, "read", path=path)
        assert call(Host(root, allow_read=[machines.name]), "read", path=machines.name) == ""


def test_the_tmp_of_a_project_that_is_gone_is_removed(root, outside):
    output(outside, "touch /tmp/x")
    scratch = Host(outside).access.scratch
    shutil.rmtree(outside)
    output(root, "true")
    assert not os.path.exists(scratch)
