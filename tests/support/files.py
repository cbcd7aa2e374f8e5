"""Making and comparing trees of files."""

import json
import textwrap
from pathlib import Path


def write_files(root, files):
    """Write `{path: content}`. Bytes go as they are; text that starts with a newline is dedented."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = (textwrap.dedent(content[1:]) if content.startswith("\n") else content).encode()
        path.write_bytes(content)


def tree(root):
    """The user's files as `{path: bytes}`, without what scouthost keeps under var/."""
    files = {path.relative_to(root).as_posix(): path for path in root.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if not name.startswith("var/")}


def write_info(host, id, info):
    """Put a job's record on disk as it is given."""
    Path(f"{host.jobs.location(id)}.info").write_text(json.dumps(info))
