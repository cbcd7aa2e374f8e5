"""The examples in the README and the manual, run page by page, top to bottom, in an empty project.

A fence with `title="path"` writes that file. A `python` fence runs as a script. In a `console` fence each `$ ` line
runs in bash, and the lines below it must match what it prints, where `...` matches anything. Other fences do not run.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from support.files import write_files

REPOSITORY = Path(__file__).parents[1]
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def examples(page):
    fences = (token for token in MarkdownIt().parse(page.read_text()) if token.type == "fence")
    return [fence for fence in fences if "title=" in fence.info or fence.info in ("python", "console")]


def run(command, root, input=""):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        command,
        cwd=root,
        input=input,
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )


def matches(expected, printed):
    """White space is folded, since tables are aligned to values that vary."""
    pattern = ".*".join(re.escape(" ".join(part.split())) for part in expected.split("..."))
    return re.fullmatch(pattern, " ".join(printed.split())) is not None


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.stem)
def test_examples_run_as_shown(page, root):
    for fence in examples(page):
        where = f"{page.name}:{fence.map[0] + 1}"
        if title := re.search(r'title="(.+?)"', fence.info):
            write_files(root, {title[1]: fence.content.encode()})
        elif fence.info == "python":
            done = run([sys.executable, "-"], root, fence.content)
            assert done.returncode == 0, f"{where}\n{done.stdout}"
        else:
            for command, expected in re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", fence.content):
                done = run(["bash", "-c", command], root)
                assert matches(expected, done.stdout), f"{where}: {command}\n{done.stdout}"
                assert done.returncode == 0 or "Error" in expected, f"{where}: {command}\n{done.stdout}"


def anchors(page):
    tokens = MarkdownIt().parse(page.read_text())
    headings = [tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in [*PAGES, REPOSITORY / "CHANGELOG.md", *REPOSITORY.glob("plugins/*/README.md")]:
        inline = [child for token in MarkdownIt().parse(page.read_text()) for child in token.children or ()]
        for target in filter(None, (child.attrs.get("href") or child.attrs.get("src") for child in inline)):
            name, _, anchor = target.partition("#")
            path = page.parent / name if name else page
            if "://" not in target and not (path.exists() and (not anchor or anchor in anchors(path))):
                broken.append(f"{page.relative_to(REPOSITORY)}: {target}")
    assert broken == []
