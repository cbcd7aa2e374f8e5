"""What each Python that runs project code starts with. This folder is put on their `PYTHONPATH`."""

import os

_FOLDER = os.path.dirname(__file__)


def python_path(*, with_startup: bool) -> str:
    """Return the user's own `PYTHONPATH`, perhaps with this folder first. A worker has it there already."""
    own = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry not in ("", _FOLDER)]
    return os.pathsep.join([_FOLDER, *own] if with_startup else own)
