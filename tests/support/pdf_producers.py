"""Seeded documents with known tables, and five programs that each print them to PDF in their own way."""

import html
import random
import subprocess
from typing import NamedTuple

from reportlab import platypus
from reportlab.lib.styles import ParagraphStyle

STYLES = ("grid", "rows", "three rules", "plain")
VOCABULARY = """
harbour lamp keeper tide north south winter oil wick glass signal coast pier boat net cargo grain timber salt
inspection repair annual regional average share of the and for with from during before after total outer inner
"""


class KnownTable(NamedTuple):
    """A table and the way it is drawn.

    Attributes:
        rows: The header first. A None is covered by the cell on its left.
        aligns: For each column, `l`, `c` or `r`, or `p` for a paragraph that wraps.
    """

    rows: list
    aligns: list
    style: str
    header_rows: int


class KnownDocument(NamedTuple):
    """`parts` are paragraphs and tables."""

    parts: list
    columns: int

    @property
    def tables(self):
        return [part for part in self.parts if isinstance(part, KnownTable)]


def phrase(draw, fewest, most):
    return " ".join(draw.choices(VOCABULARY.split(), k=draw.randint(fewest, most))).capitalize()


def paragraph(draw):
    return " ".join(phrase(draw, 6, 18) + "." for _ in range(draw.randint(3, 7)))


def known_table(draw, style, is_narrow):
    values = {
        "count": lambda: f"{draw.randint(0, 10 ** draw.randint(1, 5)):,}",
        "amount": lambda: f"{draw.uniform(-50, 900):.2f}",
        "date": lambda: f"{draw.randint(1, 28)} May",
        "word": lambda: phrase(draw, 1, 1),
        "name": lambda: phrase(draw, 1, 2),
        "remark": lambda: phrase(draw, 2, 14),
    }
    kinds = ["name", *draw.choices(["count", "amount", "date", "word"], k=draw.randint(1, 2 if is_narrow else 5))]
    if not is_narrow and len(kinds) < 5 and draw.random() < 0.6:
        kinds.insert(draw.randint(0, len(kinds)), "remark")
    aligns = [{"remark": "p", "name": "l", "word": "l"}.get(kind) or draw.choice("rrc") for kind in kinds]
    rows = [[phrase(draw, 1, 1) for _ in kinds]]
    if len(kinds) > 3 and draw.random() < 0.4:
        rows.insert(0, [*[""] * (len(kinds) - 2), phrase(draw, 1, 2), None])
    header_rows = len(rows)
    share_empty = draw.choice([0, 0.1, 0.3])
    for _ in range(draw.randint(3, 12)):
        rows.append([values[kinds[0]](), *("" if draw.random() < share_empty else values[k]() for k in kinds[1:])])
    return KnownTable(rows, aligns, style, header_rows)


def known_document(seed):
    """A table in each style, among paragraphs. Every third document is set in two columns."""
    draw = random.Random(seed)
    columns = 2 if seed % 3 == 2 else 1
    parts = [paragraph(draw)]
    for number, style in enumerate(draw.sample(STYLES, len(STYLES)), 1):
        parts += [f"Table {number}: {phrase(draw, 2, 5)}", known_table(draw, style, columns == 2), paragraph(draw)]
    return KnownDocument(parts, columns)


def has_rule_below(table, index):
    return table.style in ("grid", "rows") or (
        table.style == "three rules" and index in (-1, table.header_rows - 1, len(table.rows) - 1)
    )


def spans(row):
    """Each cell that is written, as its column, its text and whether it covers the next one."""
    return [(at, text, row[at + 1 : at + 2] == [None]) for at, text in enumerate(row) if text is not None]


def run(command, path):
    subprocess.run(command, cwd=path.parent, check=True, capture_output=True, timeout=120)


def by_reportlab(document, path):
    body = ParagraphStyle("body", fontName="Helvetica", fontSize=9, leading=11, spaceBefore=8, spaceAfter=8)
    story = []
    for part in document.parts:
        if isinstance(part, str):
            story.append(platypus.Paragraph(part, body))
            continue
        commands = [("FONTSIZE", (0, 0), (-1, -1), 9)]
        commands += [("ALIGN", (at, 0), (at, -1), "RIGHT") for at, align in enumerate(part.aligns) if align == "r"]
        commands += [("ALIGN", (at, 0), (at, -1), "CENTER") for at, align in enumerate(part.aligns) if align == "c"]
        commands += [
            ("LINEBELOW", (0, n), (-1, n), 0.5, "black") for n in range(len(part.rows)) if has_rule_below(part, n)
        ]
        if has_rule_below(part, -1):
            commands.append(("LINEABOVE", (0, 0), (-1, 0), 0.5, "black"))
        if part.style == "grid":
            commands.append(("GRID", (0, 0), (-1, -1), 0.5, "black"))
        if part.header_rows == 2:
            commands.append(("SPAN", (-2, 0), (-1, 0)))
        rows = [
            [
                platypus.Paragraph(text, body) if text and align == "p" else text or ""
                for text, align in zip(row, part.aligns, strict=True)
            ]
            for row in part.rows
        ]
        widths = [150 if align == "p" else 100 if at == 0 else 62 for at, align in enumerate(part.aligns)]
        story.append(platypus.KeepTogether(platypus.Table(rows, colWidths=widths, style=commands)))
    width = 520 / document.columns
    frames = [platypus.Frame(36 + width * n, 50, width, 740) for n in range(document.columns)]
    platypus.BaseDocTemplate(str(path), pageTemplates=[platypus.PageTemplate(frames=frames)]).build(story)


def as_html(document):
    columns = "columns: 2" if document.columns == 2 else ""
    parts = [f'<meta charset="utf-8"><body style="font: 10pt serif; {columns}">']
    for part in document.parts:
        if isinstance(part, str):
            parts.append(f'<p align="justify">{html.escape(part)}</p>')
            continue
        parts.append('<table cellpadding="5" style="border-collapse: collapse; break-inside: avoid; font-size: 10pt">')
        for index, row in enumerate(part.rows):
            sides = ["left", "right"] * (part.style == "grid")
            sides += ["top"] * has_rule_below(part, index - 1) + ["bottom"] * has_rule_below(part, index)
            borders = "".join(f"border-{side}: 1px solid black;" for side in sides)
            parts.append("<tr>")
            for at, text, is_wide in spans(row):
                align = "center" if is_wide else {"r": "right", "c": "center"}.get(part.aligns[at], "left")
                size = 'width="200"' if part.aligns[at] == "p" else "nowrap"
                tag = "th" if index < part.header_rows else "td"
                parts.append(f'<{tag} colspan="{1 + is_wide}" align="{align}" {size} style="{borders}">{text}</{tag}>')
        parts.append("</table>")
    return "\n".join(parts)


def by_chromium(document, path):
    path.with_suffix(".html").write_text(as_html(document))
    # The page is our own, and Chromium's sandbox does not start for root.
    options = ["--headless", "--no-sandbox", "--no-pdf-header-footer", f"--user-data-dir={path.parent / 'chromium'}"]
    run(["chromium", *options, f"--print-to-pdf={path}", path.with_suffix(".html")], path)


def by_libreoffice(document, path):
    path.with_suffix(".html").write_text(as_html(document))
    profile = f"-env:UserInstallation={(path.parent / 'office').as_uri()}"
    run(
        ["soffice", profile, "--headless", "--convert-to", "pdf:writer_web_pdf_Export", path.with_suffix(".html")], path
    )


def by_latex(document, path):
    lines = [r"\documentclass[twocolumn]{article}" if document.columns == 2 else r"\documentclass{article}"]
    lines.append(r"\usepackage[margin=2cm]{geometry}\begin{document}")
    for part in document.parts:
        if isinstance(part, str):
            lines.append(f"\n{part}\n")
            continue
        bar = "|" * (part.style == "grid")
        columns = bar.join(["", *("p{5cm}" if align == "p" else align for align in part.aligns), ""])
        lines.append(r"\begin{center}\begin{tabular}{" + columns + "}" + r"\hline" * has_rule_below(part, -1))
        for index, row in enumerate(part.rows):
            cells = [rf"\multicolumn{{2}}{{c{bar}}}{{{text}}}" if is_wide else text for _, text, is_wide in spans(row)]
            lines.append(" & ".join(cells) + r" \\" + r"\hline" * has_rule_below(part, index))
        lines.append(r"\end{tabular}\end{center}")
    path.with_suffix(".tex").write_text("\n".join([*lines, r"\end{document}"]))
    run(["pdflatex", "-interaction=batchmode", path.with_suffix(".tex")], path)


def by_groff(document, path):
    lines = [".nr LL 7i", ".nr PO 0.7i", ".LP", ".2C" if document.columns == 2 else ""]
    for part in document.parts:
        if isinstance(part, str):
            lines += [".PP", part]
            continue
        formats = ["lw(1.9i)" if align == "p" else align for align in part.aligns]
        lines += [".TS", "center allbox;" if part.style == "grid" else "center;"]
        if part.header_rows == 2:
            lines.append(" ".join([*formats[:-2], "c", "s"]))
        lines.append(" ".join(formats) + ".")
        for index in range(-1, len(part.rows)):
            if index >= 0:
                cells = spans(part.rows[index])
                lines.append(
                    "\t".join(
                        f"T{{\n{text}\nT}}" if part.aligns[at] == "p" and not is_wide else text
                        for at, text, is_wide in cells
                    )
                )
            if part.style != "grid" and has_rule_below(part, index):
                lines.append("_")
        lines.append(".TE")
    source = "\n".join(lines) + "\n"
    path.write_bytes(
        subprocess.run(["groff", "-t", "-ms", "-Tpdf"], input=source.encode(), capture_output=True, check=True).stdout
    )


# By name: the function, and the program that it needs.
PRODUCERS = {
    "ReportLab": (by_reportlab, None),
    "Chromium": (by_chromium, "chromium"),
    "LibreOffice": (by_libreoffice, "soffice"),
    "pdfLaTeX": (by_latex, "pdflatex"),
    "groff": (by_groff, "gropdf"),
}
