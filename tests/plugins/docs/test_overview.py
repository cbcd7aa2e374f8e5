import re

import pytest

from scouthost import Host, ParameterError
from support.files import write_files
from support.model_server import Answer, serve_model


@pytest.fixture
def model(monkeypatch):
    with serve_model(monkeypatch) as server:
        yield server


def test_one_model_call_over_the_core_documents_repeated_only_when_they_change(coder, root, gear, model):
    write_files(root, {"README.md": "the project's own"})
    model.script("# Guide", "# New guide")
    assert [coder.help_overview(), coder.help_overview()] == ["# Guide", "# Guide"]
    (request,) = model.requests
    named = set(re.findall(r'<document repo="(.+?)" name="(.+?)">', request.prompt))
    assert {("scouthost", "authoring.md"), ("scout-gear", "README.md"), ("scout-gear", "user/Cookbook.md")} <= named
    assert {repo for repo, _ in named} == {"scouthost", "scout-gear"}
    assert ("scout-gear", "research/both.md") not in named
    assert not request.tools
    write_files(gear, {"README.md": "changed"})
    assert coder.help_overview() == "# New guide"


def test_long_documents_are_cut_to_fit_and_a_cut_answer_is_a_failure(coder, gear, model):
    write_files(gear, {"doc/long.md": "words " * 10_000 + "\n# Last heading\n"})
    model.script(Answer(text="# Gui", length=True))
    assert coder.help_overview(max_characters=5000) == "# Gui"
    assert coder.job.failure
    texts = re.findall(r"(?s)<document [^>]+>\n(.*?)\n</document>", model.requests[0].prompt)
    assert 4500 < sum(map(len, texts)) <= 5000
    assert "doc/user/Cookbook.md" in texts
    assert any(text.startswith("words") and text.endswith("Last heading") for text in texts)
    assert "were cut to fit" in coder.job.warnings[-1]


def test_without_a_model_it_says_what_to_set(coder):
    with pytest.raises(ParameterError, match="SCOUTHOST_MODEL"):
        coder.help_overview()


def test_without_the_agent_plugin_it_says_what_to_install(root):
    write_files(root, {"plugins.toml": "[plugins.agent]\nenabled = false\n"})
    with pytest.raises(ParameterError, match="Install or enable scouthost-agent"):
        Host(root).job("ScoutCoder", "help_overview").run()
