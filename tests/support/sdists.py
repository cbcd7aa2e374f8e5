"""Real projects, as their source distributions on PyPI."""

import subprocess
import sys
import tarfile


def unpack_sdist(name, version, folder):
    """Download a release's sdist into a folder, and return the project that it holds."""
    command = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-binary", name, f"{name}=={version}"]
    subprocess.run([*command, "--dest", folder], check=True, capture_output=True)
    with tarfile.open(folder / f"{name}-{version}.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder.resolve() / f"{name}-{version}"
