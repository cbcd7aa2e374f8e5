import pytest

from support.tables import ReusedProject


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return ReusedProject(tmp_path_factory)


@pytest.fixture
def root(project):
    return project.emptied()


@pytest.fixture
def host(project, root):
    return project.host
