"""Every wheel is built, and each plugin is installed alone into a clean environment, used, and uninstalled."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scouthost import FileLock
from support.files import write_files

pytestmark = pytest.mark.slow

REPOSITORY = Path(__file__).parents[2]
PLUGINS = sorted(path.parents[2].name for path in REPOSITORY.glob("plugins/*/src/*/plugin.py"))
UV = Path(sys.executable).with_name("uv")
FILES = {"a.txt": "old\n", "t.tsv": "#id\tname\n1\tone\n"}
HELLO = (
    '{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", '
    '"capabilities": {}, "clientInfo": {"name": "tester", "version": "1"}}}\n'
)

# For each plugin: the words after `scouthost`, and something that they print.
TASK = ("workflow", "task")
USES = {
    "agent": ((*TASK, "Agent", "agent_list"), "default"),
    "authoring": (("path", "kinds"), "python_task"),
    "convert": ((*TASK, "ComputerUse", "html2md", "--html", "<h1>Title</h1>"), "# Title"),
    "cortex": (("cortex", "write", "--path", "a.md", "--content", "x"), "Artifact written"),
    "dask": ((*TASK, "--executor", "dask", "--jobs", "1", "W", "word_count", "--file", "a.txt"), "1"),
    "delegate": ((*TASK, "Delegate", "delegate_list"), "entries"),
    "docs": ((*TASK, "ScoutCoder", "help_search", "--query", "write a plugin"), "plugin"),
    "entities": (
        ("kb", "register", "--name", "k", "--source-file", "t.tsv", "--source", "id", "--target", "name"),
        "t.tsv",
    ),
    "exec": ((*TASK, "ComputerUse", "bash", "--cmd", "cat a.txt"), "old"),
    "files": ((*TASK, "ComputerUse", "search", "--query", "old"), "a.txt"),
    "frames": ((*TASK, "ComputerUse", "frame_read", "--file", "t.tsv", "--return-path"), ".parquet"),
    "jobs": (("job", "gc", "--superseded", "--dry-run"), "Would delete"),
    "mcp": (("mcp", "--all"), '"id":1,"result"'),
    "observe": (("doctor",), "Jobs are traced"),
    "patch": (
        (*TASK, "ComputerUse", "patch", "--patch", "--- a/a.txt\n+++ b/a.txt\n@@\n-old\n+new\n"),
        '"applied": true',
    ),
    "paths": (("plugins", "list"), "promote"),
    "rag": (
        (*TASK, "ComputerUse", "query", "--text", "Cats purr.", "--prompt", "cats", "--embed-model", "none"),
        "purr",
    ),
    "secrets": (("doctor",), "screened for the secrets"),
    "sql": ((*TASK, "ComputerUse", "sql_query", "--query", "FROM t", "--files", "t.tsv", "--return-path"), ".parquet"),
    "tsv": (("tsv", "query", "--file", "t.tsv", "--keys", "1"), "one"),
    "web": (("web", "--help"), "--no-open"),
}


def run(*command, cwd, input=""):
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    done = subprocess.run(command, cwd=cwd, env=environment, input=input, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    assert "failed to load" not in done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def wheels(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with FileLock(shared / "wheels.lock"):
        if not (shared / "wheels").exists():
            run(
                UV,
                "build",
                "--all-packages",
                "--no-build-isolation",
                "-p",
                sys.executable,
                "-o",
                shared / "built",
                cwd=REPOSITORY,
            )
            (shared / "built").rename(shared / "wheels")
    return shared / "wheels"


class Environment:
    def __init__(self, root, wheels):
        self.root, self.wheels, self.folder = root, wheels, root.with_name("environment")
        run(UV, "venv", "-p", sys.executable, self.folder, cwd=root)

    def install(self, *requirements):
        run(UV, "pip", "install", "-p", self.folder, "--find-links", self.wheels, *requirements, cwd=self.root)

    def run(self, program, *arguments):
        return run(self.folder / "bin" / program, *arguments, cwd=self.root, input=HELLO if "mcp" in arguments else "")

    def plugins(self):
        return {each["name"]: each["status"] for each in json.loads(self.run("scouthost", "plugins", "list", "--json"))}


@pytest.mark.timeout(900)
@pytest.mark.parametrize("plugin", PLUGINS)
def test_a_plugin_works_alone_and_leaves_cleanly(plugin, root, wheels):
    write_files(root, FILES)
    environment = Environment(root, wheels)
    environment.install(f"scouthost-{plugin}==0.1.0+src")
    run(Path(sys.executable).with_name("scouthost"), "init", "W", cwd=root)
    words, expected = USES[plugin]
    assert expected in environment.run("scouthost", *words)
    run(UV, "pip", "uninstall", "-p", environment.folder, f"scouthost-{plugin}", cwd=root)
    remaining = environment.plugins()
    assert plugin not in remaining
    assert set(remaining.values()) <= {"loaded"}
    assert environment.run("scouthost", *TASK, "W", "word_count", "--file", "t.tsv") == "4\n"


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("plugin", "words", "package"),
    [
        ("rag", (*TASK, "ComputerUse", "query", "--text", "Cats purr.", "--prompt", "cats"), "fastembed"),
        ("agent", ("agent", "ask", "Hello"), "anthropic"),
    ],
    ids=["embeddings", "anthropic"],
)
def test_a_missing_extra_gives_a_command_that_installs_it(plugin, words, package, root, wheels, monkeypatch):
    monkeypatch.setenv("SCOUTHOST_PROVIDER", "anthropic")
    monkeypatch.setenv("SCOUTHOST_MODEL", "any")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")  # without the SDK, nothing is contacted
    environment = Environment(root, wheels)
    environment.install(f"scouthost-{plugin}==0.1.0+src")
    refused = subprocess.run([environment.folder / "bin/scouthost", *words], cwd=root, capture_output=True, text=True)
    [command] = re.findall("Run `(uv pip install .*?)`", refused.stderr)
    run(UV, *shlex.split(command)[1:], cwd=root)
    environment.run("python", "-c", f"import {package}")


@pytest.mark.timeout(900)
def test_a_new_plugin_and_the_example_install_are_found_and_pass_their_own_tests(root, wheels):
    environment = Environment(root, wheels)
    environment.install("scouthost==0.1.0+src", "pytest")
    assert environment.plugins() == {}
    run(Path(sys.executable).with_name("scouthost"), "plugins", "new", "my-tools", cwd=root)
    example = shutil.copytree(REPOSITORY / "examples/scouthost-recipes", root / "recipes")
    environment.install("-e", "./scouthost-my-tools", example)
    assert environment.plugins() == {"my-tools": "loaded", "paths": "loaded", "recipes": "loaded"}
    assert "2 passed" in environment.run("pytest", "-q", "scouthost-my-tools", example)
