"""How well the tables of PDFs come out as Markdown tables.

The measure is that of the ICDAR 2013 table competition. Each filled cell is paired with the nearest filled one on its
right and below it, and F1 compares the pairs that were found with the true ones. Text that is wrongly made a table
counts against it. Unlike in the competition, the pairs of all documents are pooled.

The generated documents need chromium, libreoffice-writer, texlive-latex-base and groff; a producer that is missing is
left out. The real one needs debian-reference-en. Given a folder as its argument, it keeps the PDFs there for reuse.
"""

import shutil
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from selectolax.lexbor import LexborHTMLParser

from scouthost import Caller, Host, Observer
from support.bench import report
from support.documents import MANUALS, letters, markdown_tables
from support.pdf_producers import PRODUCERS, known_document

SEEDS = range(500, 512)


class Quiet(Observer):
    def warning(self, message):
        pass


def neighbours(table):
    rows = [[letters(cell or "") for cell in row] for row in table]
    pairs = Counter()
    for direction, runs in (("right", rows), ("below", zip_longest(*rows))):
        for run in runs:
            pairs.update((direction, *pair) for pair in pairwise(filter(None, run)))
    return pairs


def plain(table):
    return [[letters(cell or "") for cell in row] for row in table]


@dataclass
class Score:
    right: int = 0
    found: int = 0
    true: int = 0
    exact: int = 0
    tables: int = 0

    def add(self, found_tables, true_tables):
        found, true = (sum(map(neighbours, tables), Counter()) for tables in (found_tables, true_tables))
        self.right += (found & true).total()
        self.found += found.total()
        self.true += true.total()
        shapes = [plain(table) for table in found_tables]
        self.exact += sum(plain(table) in shapes for table in true_tables)
        self.tables += len(true_tables)

    def show(self, label):
        counts = f"; {self.exact} of {self.tables} tables exact"
        report(f"F1, {label}{counts}", 2 * self.right, self.found + self.true, at_least=0.86, unit="pairs")


def tables_in(host, pdf):
    return markdown_tables(host.job("ComputerUse", "pdf2md", pdf=pdf, backend="pdfium").run())


def measure_generated(host):
    overall = Score()
    for name, (produce, program) in PRODUCERS.items():
        if program and not shutil.which(program):
            print(f"{name} is left out: {program} is not installed.")
            continue
        score = Score()
        for seed in SEEDS:
            document, pdf = known_document(seed), host.root / f"{name}-{seed}.pdf"
            if not pdf.exists():
                produce(document, pdf)
            found = tables_in(host, pdf)
            for each in (score, overall):
                each.add(found, [table.rows for table in document.tables])
        score.show(name)
    overall.show("all generated")


def tables_of_the_html_edition(folder):
    tables = []
    for page in sorted(folder.glob("ch*.html")):
        for table in LexborHTMLParser(page.read_text()).css("div.table table"):
            tables.append([[cell.text() for cell in row.css("th, td")] for row in table.css("tr")])
    return tables


def measure_real(host):
    package, path = MANUALS["debian-reference"]
    if not path.is_file():
        sys.exit(f"Install Debian's package {package} first.")
    score = Score()
    score.add(tables_in(host, shutil.copy(path, host.root)), tables_of_the_html_edition(path.parent))
    score.show("Debian Reference")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        project = Host(sys.argv[1] if sys.argv[1:] else scratch, caller=Caller(observer=Quiet()))
        measure_generated(project)
        measure_real(project)
