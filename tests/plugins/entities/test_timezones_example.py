"""The example project, run from a copy: its README's commands, and its answers against the data read another way."""

import re
import shutil
from collections import defaultdict
from pathlib import Path

import pytest
from test_docs import examples, matches, run

from scouthost import Host
from scouthost_entities import entity_type

EXAMPLE = Path(__file__).parents[3] / "examples/timezones"
REGISTRY = "var/knowledge_base/default/config/registry"


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "copy", ignore=shutil.ignore_patterns("jobs", "cache", "journal"))


@pytest.mark.slow
def test_the_readme_runs_as_shown(copy):
    for fence in examples(copy / "README.md"):
        for command, expected in re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", fence.content):
            done = run(["bash", "-c", command], copy)
            assert done.returncode == 0, done.stdout
            assert matches(expected, done.stdout), done.stdout
    assert (copy / REGISTRY).read_text() == (EXAMPLE / REGISTRY).read_text()


@pytest.mark.filterwarnings("ignore:zone1970.tab. Ragged")
def test_the_task_the_entity_and_the_knowledge_base_agree_with_the_table(copy):
    expected = defaultdict(list)
    for codes, zone in re.findall(r"(?m)^([A-Z,]+)\t\S+\t(\S+)", (copy / "data/zone1970.tab").read_text("utf-8")):
        for code in codes.split(","):
            expected[code] = sorted([*expected[code], zone])
    assert len(expected) > 240
    host = Host(copy)
    assert host.job("Timezones", "zones_per_country").run() == {code: len(each) for code, each in expected.items()}

    country = entity_type(host, "Country")
    assert country.list(expected).to("name").zones() == list(expected.values())
    assert (country("CI").to("name"), country("Bouvet Island").zone_count()) == ("Côte d’Ivoire", 0)

    job = host.job("ComputerUse", "kb_query", database="zones", limit=1000)
    found = [(each["source"], each["target"]) for each in job.run()["matches"]]
    assert found == sorted((code, zone) for code, zones in expected.items() for zone in zones)
    assert [each for each in job.warnings if "Ragged" not in each] == []
