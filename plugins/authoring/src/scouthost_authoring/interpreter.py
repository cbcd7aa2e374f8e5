"""The project's own Python, in which a python_task and its tests run."""

import os
import shutil
import sys
from pathlib import Path

from scouthost import ParameterError

STANDALONE = Path(__file__).with_name("standalone")


def project_python(root: Path) -> str:
    """$PYTHON, else the project's virtual environment, else scouthost's own interpreter."""
    if chosen := os.environ.get("PYTHON"):
        if found := shutil.which(root / chosen if "/" in chosen else chosen):
            return str(found)
        raise ParameterError(f"The variable PYTHON names {chosen}, which is not a program. Correct it, or unset it.")
    for name in (".venv", "venv"):
        if (root / name / "pyvenv.cfg").is_file():
            if (python := root / name / "bin/python").exists():
                return str(python)
            raise ParameterError(
                f"{name}/bin/python is missing, or the Python that it links to is gone. Make {name} again, or name "
                "another interpreter in the variable PYTHON."
            )
    return sys.executable


def environment_with_scout() -> dict[str, str]:
    path = os.pathsep.join(filter(None, (str(STANDALONE), os.environ.get("PYTHONPATH"))))
    return {**os.environ, "PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
