"""Making a plugin that is found through a real entry point."""

import os
import sys
import uuid

from support.files import write_files


def install_plugin(tmp_path, monkeypatch, name, source):
    """Put a one-module plugin on the path of this process and of its children; return the module's file."""
    module = f"plugin_{name}_{uuid.uuid4().hex[:8]}"
    site = tmp_path / f"site-{module}"
    write_files(
        site,
        {
            f"{module}.py": source,
            f"{module}-1.0+src.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0+src\n",
            f"{module}-1.0+src.dist-info/entry_points.txt": f"[scouthost]\n{name} = {module}\n",
        },
    )
    monkeypatch.setattr(sys, "path", [*sys.path, str(site)])
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    return site / f"{module}.py"
