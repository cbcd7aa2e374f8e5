"""The PDF tasks as jobs: replay, backends, and files that cannot be converted."""

import gzip
import os
import sys
import threading

import pytest
from reportlab.lib.pdfencrypt import StandardEncryption

from scouthost import AccessDenied, Caller, Cancelled, Host, Observer, ParameterError, TaskError
from support.documents import Pdf, write_pdf
from support.system import is_alive, wait_until

SECTIONS = {"Tides": "The sea rises twice a day, and falls as often."}
WRITES_MARKDOWN = """
options = dict(zip(sys.argv[1:-1:2], sys.argv[2:-1:2]))
assert (options["--to"], options["--image-export-mode"]) == ("md", "placeholder")
Path(options["--output"], Path(sys.argv[-1]).stem + ".md").write_text("## TITLE\\n\\n<!-- image -->\\n\\n| a |\\n")
"""


def complaint(text):
    return f"print('2026-01-02 10:00:00,000\\tWARNING\\tdocling.cli.main: {text}', file=sys.stderr)"


@pytest.fixture(autouse=True)
def _pdf(root):
    write_pdf(root / "a.pdf", SECTIONS)


@pytest.fixture
def install_docling(tmp_path, monkeypatch):
    """Puts a stand-in on PATH: the real one needs gigabytes of models."""
    program = tmp_path / "bin/docling"
    program.parent.mkdir()
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)

    def install(code):
        program.write_text(f"#!{sys.executable}\nimport os, sys, time\nfrom pathlib import Path\n{code}")
        program.chmod(0o755)
        return program

    return install


def test_replay_follows_the_content_of_the_file(host, root):
    first = host.job("ComputerUse", "pdf2md", pdf="a.pdf")
    first.run()
    again = host.job("ComputerUse", "pdf2md_no_images", pdf="a.pdf")
    again.run()
    assert (again.replayed, again.path, again.path.suffix) == (True, first.path, ".md")
    write_pdf(root / "a.pdf", {"Winds": "They blow from the west for most of the year."})
    assert "# Winds" in again.run()


def test_image_lines_and_what_is_not_read(host, root, run):
    with Pdf(root / "my scan.pdf") as pdf:
        pdf.lines("A caption.")
        pdf.lines("![Image](in a listing)", font="Courier")
        pdf.turn_page()
        pdf.picture()
        pdf.canvas.beginForm("group")
        pdf.picture()
        pdf.canvas.endForm()
        pdf.canvas.doForm("group")
    job = host.job("ComputerUse", "pdf2md_full", pdf="my scan.pdf")
    assert job.run().endswith("<!-- page 2 -->" + "\n\n![Image](my%20scan.pdf#page=2)" * 2 + "\n")
    assert "no text on page 2" in job.warnings[0]
    assert run("pdf2md", pdf="my scan.pdf").strip() == (
        "<!-- page 1 -->\n\nA caption.\n\n```\n![Image](in a listing)\n```\n\n<!-- page 2 -->"
    )


def test_a_change_of_backend_is_never_replayed(run, install_docling):
    assert "# Tides" in run("pdf2md", pdf="a.pdf")
    install_docling(WRITES_MARKDOWN)
    assert "![Image](a.pdf)" in run("pdf2md_full", pdf="a.pdf")
    assert run("pdf2md", pdf="a.pdf") == "## TITLE\n\n| a |\n"
    assert "# Tides" in run("pdf2md", pdf="a.pdf", backend="pdfium")
    program = install_docling(WRITES_MARKDOWN.replace("TITLE", "Upgraded"))
    assert "Upgraded" in run("pdf2md", pdf="a.pdf")
    program.unlink()
    assert "# Tides" in run("pdf2md", pdf="a.pdf")
    with pytest.raises(ParameterError, match="docling is not on PATH"):
        run("pdf2md", pdf="a.pdf", backend="docling")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("sys.exit('no models')", r"(?s)status 1.*no models"),
        ("", "wrote no Markdown"),
        (WRITES_MARKDOWN + complaint("Document a.pdf was partially converted."), "only a part of a.pdf"),
    ],
)
def test_docling_fails(run, install_docling, code, message):
    install_docling(code)
    with pytest.raises(TaskError, match=message):
        run("pdf2md", pdf="a.pdf")


def test_doclings_other_warnings_are_passed_on(host, root, install_docling):
    (root / "a.pdf").rename(root / "partial.pdf")
    install_docling(WRITES_MARKDOWN + complaint("OCR found no text in partial.pdf"))
    job = host.job("ComputerUse", "pdf2md", pdf="partial.pdf")
    assert "TITLE" in job.run()
    assert "OCR found no text" in job.warnings[0]


def test_a_time_limit(run, root):
    (root / "plugins.toml").write_text("[plugins.convert]\npdf_timeout = 0.001\n")
    with pytest.raises(TaskError, match="pdf_timeout"):
        run("pdf2md", pdf="a.pdf")


def test_cancelling_ends_the_converter(root, install_docling):
    note, caller = root / "pid", Caller()
    install_docling(f"Path({str(note)!r}).write_text(str(os.getpid()))\ntime.sleep(600)")
    threading.Thread(
        target=lambda: wait_until(lambda: note.exists() and note.read_text()) and caller.cancel.set()
    ).start()
    with pytest.raises(Cancelled):
        Host(root, caller=caller).job("ComputerUse", "pdf2md", pdf="a.pdf").run()
    assert not is_alive(int(note.read_text()))


def test_progress_counts_pages(root):
    write_pdf(root / "a.pdf", SECTIONS | {"Winds": "They blow."})
    seen = []
    observer = Observer()
    observer.progress = lambda _, *report: seen.append(report)
    Host(root, caller=Caller(observer=observer)).job("ComputerUse", "pdf2md", pdf="a.pdf").run()
    assert (2, 2, "pages") in seen


def scan(path):
    with Pdf(path) as pdf:
        for number in (1, 2):
            pdf.picture()
            pdf.margin(f"Page {number}", 30)
            pdf.turn_page()


def blank(path):
    with Pdf(path) as pdf:
        pdf.turn_page()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: write_pdf(path, SECTIONS, encrypt="secret"), "is encrypted"),
        (lambda path: path.write_bytes(path.read_bytes()[:300]), "is damaged"),
        (scan, "is image-only.*docling"),
        (blank, "has no text"),
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_text("<html>Sign in</html>"), "is not a PDF"),
        (lambda path: path.write_bytes(gzip.compress(path.read_bytes())), "is not a PDF"),
    ],
)
def test_the_message_says_what_is_wrong(run, root, spoil, message):
    spoil(root / "a.pdf")
    with pytest.raises(ParameterError, match=f"^a.pdf {message}"):
        run("pdf2md", pdf="a.pdf")


def test_encryption_is_named_under_docling_too(cli, root, install_docling):
    install_docling("sys.exit(1)")
    write_pdf(root / "a.pdf", SECTIONS, encrypt="secret")
    assert "is encrypted" in cli("workflow", "task", "ComputerUse", "pdf2md", "--pdf", "a.pdf", status=2).stderr


def test_a_pdf_that_opens_without_a_password_converts(run, root):
    write_pdf(root / "a.pdf", SECTIONS, encrypt=StandardEncryption("", "owner"))
    assert "# Tides" in run("pdf2md", pdf="a.pdf")


def test_a_repaired_file_gets_a_warning(host, root):
    content = (root / "a.pdf").read_bytes()
    (root / "a.pdf").write_bytes(content[: content.rindex(b"startxref")])
    job = host.job("ComputerUse", "pdf2md", pdf="a.pdf")
    assert "# Tides" in job.run()
    assert "is damaged" in job.warnings[0]


def test_a_file_outside_the_project_is_denied(run, root):
    write_pdf(root.parent / "b.pdf", SECTIONS)
    with pytest.raises(AccessDenied):
        run("pdf2md", pdf="../b.pdf")
