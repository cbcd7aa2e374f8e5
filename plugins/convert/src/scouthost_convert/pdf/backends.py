"""Choosing and running a converter.

Both run in a child process: PDFium is not thread-safe, and a broken file can crash or stall it.
"""

import json
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from scouthost import Context, ParameterError, Process, TaskError

_MOST_BYTES = 1_000_000_000
_COMPLAINT = re.compile(r"(?m)^.{0,40}?\b(?:WARNING|ERROR)\b[\s:-]*(.+)")
_PARTIAL = re.compile(r"(?i)partial|failed to convert|\bpages?\b.*\bfailed|\bfailed\b.*\bpages?\b")
_MOST_COMPLAINTS = 5


def identify(backend: str) -> dict[str, str]:
    if backend == "pdfium" or (backend == "auto" and not shutil.which("docling")):
        return {"name": "pdfium"}
    # An upgrade rewrites the script, and `docling --version` takes seconds.
    script = os.stat(_docling())
    return {"name": "docling", "script": f"{script.st_size} bytes, modified at {script.st_mtime_ns}"}


def convert(context: Context, pdf: Path, backend: str) -> str:
    shown = context.host.access.relative(pdf)
    _check_is_pdf(pdf, shown)
    if backend == "pdfium":
        return _run_worker(context, pdf, shown, "convert")
    # docling's own errors do not tell an encrypted file from a damaged one.
    _run_worker(context, pdf, shown, "check")
    return _run_docling(context, pdf, shown)


def _check_is_pdf(pdf: Path, shown: str) -> None:
    if pdf.stat().st_size > _MOST_BYTES:
        raise ParameterError(f"{shown} is over {_MOST_BYTES // 10**6:,} MB. Split it, as with `qpdf --split-pages`.")
    with pdf.open("rb") as file:
        start = file.read(1024)
    if not start:
        raise ParameterError(f"{shown} is empty. Get the file again.")
    if b"%PDF-" not in start:
        raise ParameterError(
            f"{shown} is not a PDF: it starts with {start[:16]!r}. Unpack an archive; for HTML, use html2md."
        )


def _run_worker(context: Context, pdf: Path, shown: str, action: str) -> str:
    def show_progress() -> None:
        if page_count := worker.stdout.text().partition("\n")[0].strip():
            context.progress(worker.stdout.size - len(page_count) - 1, int(page_count), "pages")

    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "answer.json")
        command = [sys.executable, "-P", "-m", "scouthost_convert.pdf.worker", action, str(pdf), shown, str(output)]
        worker = Process(command, cwd=folder)
        if status := _wait(context, worker, show_progress):
            raise TaskError(f"PDFium ended with status {status} on {shown}, which may be damaged.{_last_words(worker)}")
        answer = json.loads(output.read_bytes())
    if "refusal" in answer:
        raise ParameterError(answer["refusal"])
    for warning in answer["warnings"]:
        context.warn(warning)
    return str(answer["markdown"])


def _run_docling(context: Context, pdf: Path, shown: str) -> str:
    context.log(f"Converting {shown} with docling.")
    # By default each picture would be in the text, as base64.
    options = ["--to", "md", "--image-export-mode", "placeholder", "--output", str(context.files)]
    docling = Process([_docling(), *options, pdf], cwd=context.files)
    status = _wait(context, docling, context.check_cancelled)
    written = sorted(context.files.glob("*.md"))
    if status or not written:
        outcome = f"ended with status {status}" if status else "wrote no Markdown"
        raise TaskError(f"docling {outcome} for {shown}. Try backend=pdfium.{_last_words(docling)}")
    markdown = written[0].read_text(encoding="utf-8")
    written[0].unlink()
    # docling ends with status 0 even where it skipped pages. Only its log tells.
    complaints = _COMPLAINT.findall(docling.stderr.text().replace(str(pdf), pdf.name))
    if any(_PARTIAL.search(complaint.replace(pdf.name, "")) for complaint in complaints):
        raise TaskError(f"docling converted only a part of {shown}. Try backend=pdfium.{_last_words(docling)}")
    for complaint in list(dict.fromkeys(complaints))[:_MOST_COMPLAINTS]:
        context.warn(f"docling, on {shown}: {complaint[:300]}")
    return re.sub(r"(?m)^<!-- image -->$", f"![Image]({quote(shown, errors='surrogateescape')})", markdown)


def _docling() -> str:
    if program := shutil.which("docling"):
        return os.path.abspath(program)
    raise ParameterError("docling is not on PATH. Install it with `uv tool install docling`, or use backend=pdfium.")


def _wait(context: Context, process: Process, meanwhile: Callable[[], None]) -> int:
    seconds = context.host.settings("convert")["pdf_timeout"]
    deadline = time.monotonic() + seconds
    try:
        while not process.drain(min(0.1, seconds), context.cancel) and time.monotonic() < deadline:
            meanwhile()
    finally:
        finished = process.wait(0)
    if finished.timed_out:
        raise TaskError(f"the conversion took over {seconds:g} s. Split the PDF, or raise plugins.convert.pdf_timeout.")
    meanwhile()
    return finished.exit_status


def _last_words(process: Process) -> str:
    return f"\n{process.stderr.text()[-2000:]}".rstrip()
