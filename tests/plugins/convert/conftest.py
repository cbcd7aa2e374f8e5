import os
import shutil

import pytest

from scouthost import Host
from support.documents import Pdf
from support.web import serve_site


@pytest.fixture(autouse=True)
def _without_docling(monkeypatch):
    folders = [each for each in os.get_exec_path() if not shutil.which("docling", path=each)]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))


@pytest.fixture
def site(monkeypatch):
    # The site has no TLS, and each client would load this file's certificates.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    with serve_site() as site:
        yield site


@pytest.fixture
def pdf(root):
    return Pdf(root / "a.pdf")


@pytest.fixture
def run(root):
    """Runs a task under the settings as they are at that moment."""
    return lambda task, **inputs: Host(root).job("ComputerUse", task, **inputs).run()
