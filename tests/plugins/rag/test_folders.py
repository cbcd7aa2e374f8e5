"""A question put to a folder of documents."""

import pytest

from scouthost import ParameterError
from support.documents import write_pdf
from support.files import write_files

FILES = {
    "docs/wages.MD": "# Wages\n\nKeepers are paid monthly, in cash.".encode("utf-16"),
    "docs/web/fuel.html": "<h1>Oil</h1><p>Paraffin comes by boat.</p>",
    "docs/empty.md": "",
    "docs/script.py": "paraffin = 1",
    "docs/.cache/old.md": "Paraffin was dear.",
}


def asking(host, prompt, folder="docs", **inputs):
    return host.job("ComputerUse", "folder_query", folder=folder, prompt=prompt, embed_model="none", **inputs)


def places(job):
    return sorted((hit["file"], hit["page"], hit["heading"]) for hit in job.run())


def test_each_hit_names_its_file_and_a_new_file_costs_only_its_own_conversion(host, root):
    write_files(root, FILES)
    write_pdf(root / "docs/lamp.pdf", {"Tides": "The sea rises.", "Fuel": "Each lamp burns paraffin."})
    known = [("docs/lamp.pdf", 2, "Fuel"), ("docs/web/fuel.html", None, "Oil")]
    assert places(asking(host, "paraffin", backend="pdfium")) == known
    assert places(asking(host, "monthly", backend="pdfium")) == [("docs/wages.MD", None, "Wages")]

    write_files(root, {"docs/a.htm": "<h1>Oil</h1><p>Paraffin comes by boat.</p>"})
    again = asking(host, "paraffin", backend="pdfium")
    computed = [job.id.split("/")[1] for job in again.plan() if job.runs]
    assert computed == ["html2md", "_split", "_folder_index", "folder_query"]
    assert places(again) == [("docs/a.htm", None, "Oil"), *known]

    (root / "docs/lamp.pdf").unlink()
    (root / "docs/a.htm").rename(root / "docs/b.htm")
    assert places(asking(host, "paraffin", backend="pdfium")) == [("docs/b.htm", None, "Oil"), known[1]]


def test_the_project_itself_does_not_hold_its_own_results(host, root):
    write_files(root, FILES)
    for prompt in ("boat", "paraffin"):
        assert places(asking(host, prompt, ".")) == [("docs/web/fuel.html", None, "Oil")]


def test_what_is_left_out_is_named(host, root):
    write_files(root, FILES | {"docs/cut.pdf": "<html>Sign in</html>"})
    (root.parent / "secret.md").write_text("Paraffin is hidden here.")
    (root / "docs/link.md").symlink_to(root.parent / "secret.md")
    job = asking(host, "paraffin")
    assert places(job) == [("docs/web/fuel.html", None, "Oil")]
    for words in ("could not be read: docs/cut.pdf", "docs/cut.pdf is not a PDF", "not followed: docs/link.md"):
        assert words in "\n".join(job.warnings)


@pytest.mark.parametrize(
    ("files", "inputs", "message"),
    [
        ({"docs/a.txt": "sea"}, {}, "holds no PDF, HTML or Markdown"),
        ({"docs/a.pdf": ""}, {}, "No document could be read: docs/a.pdf"),
        ({"docs/a.md": "sea"}, {"overlap": 50}, "Lower overlap"),
    ],
)
def test_refusals(host, root, files, inputs, message):
    write_files(root, files)
    with pytest.raises(ParameterError, match=message):
        asking(host, "sea", **inputs).run()
