"""Converting two real manuals, and answering 30 model-labelled questions from them.

It needs Debian's libtasn1-doc and debian-reference-en, and downloads the default embedding model. Most of its time
goes to embedding; given a folder as its argument, it works there, and a later run reuses the embeddings.
"""

import gzip
import html
import re
import shutil
import sys
import tempfile
import time
import tomllib
from collections import Counter
from pathlib import Path

import html_to_markdown
import pypdfium2

from scouthost import Caller, Host, Observer, markdown_sections
from support.bench import race, report
from support.documents import MANUALS, letters

QUESTIONS = tomllib.loads(Path(__file__).with_name("document_questions.toml").read_text())
REFERENCE = MANUALS["debian-reference"][1].parent


class Quiet(Observer):
    def warning(self, message):
        pass


def show(label, figure):
    print(f"{label:<68} {figure}", flush=True)


def true_headings(name):
    """From another edition of the same manual, made by other tools than the PDF."""
    if name == "libtasn1":
        info = gzip.decompress(Path("/usr/share/info/libtasn1.info.gz").read_bytes()).decode()
        return [title for title, rule in re.findall(r"(?m)^(\w.*)\n([-=*.]+)$", info) if len(rule) == len(title)]
    pages = "".join(path.read_text() for path in sorted(REFERENCE.glob("ch*.html")))
    return [html.unescape(re.sub("<.*?>", "", title)) for title in re.findall(r"(?s)<h[1-5]\b.*?</h[1-5]>", pages)]


def convert(host, pdf):
    return host.job("ComputerUse", "pdf2md_full", pdf=pdf, backend="pdfium").run(clean=True)


def plain_text(path):
    return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)]


def measure_pdf(host, name):
    path, bare = host.root / f"{name}.pdf", pypdfium2.PdfDocument.new()
    bare.import_pages(pypdfium2.PdfDocument(path))
    bare.save(host.root / "bare.pdf")
    ours, peer = race(lambda: convert(host, path), lambda: plain_text(path), rounds=1)
    show(f"{name}: pdf2md / PDFium's plain text", f"{ours / peer:7.2f}x  {len(bare) / ours:.0f} pages a second")
    wanted = Counter(map(letters, true_headings(name)))
    for label, pdf in (("with its outline", path), ("by font sizes alone", "bare.pdf")):
        markdown = host.job("ComputerUse", "pdf2md_full", pdf=pdf, backend="pdfium").run()
        found = Counter(letters(section.title) for section in markdown_sections(markdown))
        others = (found - wanted).total()
        show(f"{name}: headings {label}", f"{(found & wanted).total()} of {wanted.total()}, and {others} others")


def measure_html(host):
    page = shutil.copy(REFERENCE / "ch09.en.html", host.root)
    job = host.job("ComputerUse", "html2md", file=page)
    ours, peer = race(lambda: job.run(clean=True), lambda: html_to_markdown.convert(Path(page).read_text()), rounds=3)
    show("html2md / html-to-markdown alone", f"{ours / peer:7.2f}x  {Path(page).stat().st_size / ours / 1e6:.1f} MB/s")


def ask(host, name, prompt, **inputs):
    job = host.job("ComputerUse", "pdf_query", pdf=f"{name}.pdf", backend="pdfium", prompt=prompt, **inputs)
    return job.run(clean=True)


def measure_replay(host, name):
    seconds = []
    for question in QUESTIONS[name][:2]:
        start = time.perf_counter()
        ask(host, name, question["prompt"])
        seconds.append(time.perf_counter() - start)
    show(f"{name}: second question / first", f"{seconds[1] / seconds[0]:7.3f}x  {seconds[1]:.2f} / {seconds[0]:.1f} s")


def measure_hits(host):
    total = sum(map(len, QUESTIONS.values()))
    hits = Counter()
    for ranking in ("bm25", "embeddings", "fusion"):
        for name, questions in QUESTIONS.items():
            for question in questions:
                excerpts = ask(host, name, question["prompt"], ranking=ranking, num=3)
                hits[ranking] += any(
                    letters(each) in letters(text) for each in question["answers"] for text in excerpts
                )
        show(f"answer in the top 3, by {ranking}", f"{hits[ranking]} of {total} ({hits[ranking] / total:.0%})")
    report("answer in the top 3, by the default ranking", hits["fusion"], total, at_least=0.85, unit="questions")


def main(folder):
    host = Host(folder, caller=Caller(observer=Quiet()))
    for name, (package, path) in MANUALS.items():
        if not path.is_file():
            sys.exit(f"Install Debian's package {package} first.")
        shutil.copyfile(path, host.root / f"{name}.pdf")
        measure_pdf(host, name)
    measure_html(host)
    for name in MANUALS:
        measure_replay(host, name)
    measure_hits(host)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1] if sys.argv[1:] else scratch)
