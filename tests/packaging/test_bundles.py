"""Each bundle names the folder of every member that it needs, since pip would look for any other on PyPI."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

REPOSITORY = Path(__file__).parents[2]


def project_in(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def folders_named_by(bundle, requirements):
    locations = [requirement.partition("@ {root")[2].partition("uri}/") for requirement in requirements]
    return {(bundle / ("../" * steps.count("parent")) / folder).resolve() for steps, _, folder in locations}


@pytest.mark.parametrize("bundle", [REPOSITORY, REPOSITORY / "bundles/coding"], ids=["whole", "coding"])
def test_a_bundle_names_the_folder_of_each_member_that_its_members_require(bundle):
    members = [project_in(folder) for folder in folders_named_by(bundle, project_in(bundle)["dependencies"])]
    required = {Requirement(text).name for member in members for text in member["dependencies"]}
    assert {name for name in required if name.startswith("scouthost")} <= {member["name"] for member in members}


def test_the_whole_bundle_and_its_extras_hold_every_plugin():
    project = project_in(REPOSITORY)
    extras = [requirement for extra in project["optional-dependencies"].values() for requirement in extra]
    plugins = {file.parent.resolve() for file in REPOSITORY.glob("plugins/*/pyproject.toml")}
    assert plugins <= folders_named_by(REPOSITORY, project["dependencies"] + extras)
