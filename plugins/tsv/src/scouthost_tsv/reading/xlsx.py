"""What fastexcel does not tell of an xlsx sheet, from the XML inside the file."""

from __future__ import annotations

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Sequence
from xml.etree import ElementTree

import attrs
import polars as pl

# The built-in formats that are dates or times. Each stands for its kind; the exact look depends on the locale.
_BUILT_IN = {
    **dict.fromkeys([*range(14, 18), 22, *range(27, 37), *range(50, 59)], "yyyy-mm-dd"),
    **dict.fromkeys([*range(18, 22), 45, 47], "h:mm:ss"),
    46: "[h]:mm:ss",
}
_PREFIX = r"(?:[a-zA-Z0-9]+:)?"
_ADDRESS = r'[^>]*?\br="([A-Z]+[0-9]+)"'
_FORMULA = rf"<{_PREFIX}f[^>]*(?:/>|>[^<]*</{_PREFIX}f>)"


@attrs.frozen(eq=False)
class SheetParts:
    """A sheet's XML, the number format of each style, and how the workbook counts days.

    `awaits_calculation` is true where a library wrote the file, and left its formulas to the program that opens it.
    """

    xml: bytes
    formats: Sequence[str]
    counts_from_1904: bool
    is_from_libreoffice: bool
    awaits_calculation: bool

    def errors(self) -> list[str]:
        """Return the addresses of the cells that hold an error, such as #DIV/0!."""
        return self._find(rf'<{_PREFIX}c\s(?=[^>]*\bt="e"){_ADDRESS}') if b't="e"' in self.xml else []

    def uncalculated_formulas(self) -> list[str]:
        """Return the addresses, or ranges, of the formulas that have no result, or only a 0 that stands in for one."""
        if not re.search(rb"[<:]f[\s>]", self.xml):
            return []
        # A formula whose result is an empty text is marked t="str".
        start = rf'<{_PREFIX}c\s(?![^>]*\bt="str"){_ADDRESS}[^>]*>\s*'
        zero = r"(?:0(?:\.0)?)?" if self.awaits_calculation else ""
        no_result = rf"\s*(?:<{_PREFIX}v\s*/>|<{_PREFIX}v>{zero}</{_PREFIX}v>)?\s*</{_PREFIX}c>"
        # An array formula stands in its first cell, and the rest of its range holds bare zeros.
        array = rf'(?:(?=<{_PREFIX}f\s(?=[^>]*\bt="array")[^>]*\bref="([A-Z0-9:]+)")|)'
        found = re.findall(f"{start}{array}{_FORMULA}{no_result}".encode(), self.xml)
        return [(cells or address).decode() for address, cells in found]

    def merged_ranges(self) -> list[str]:
        """Return the ranges of merged cells, such as B2:B4."""
        return self._find(r'mergeCell\s[^>]*\bref="([A-Z0-9:]+)"')

    def _find(self, pattern: str) -> list[str]:
        return [found.decode() for found in re.findall(pattern.encode(), self.xml)]

    def numbers(self, styles: Sequence[int]) -> pl.DataFrame:
        """Return the `address`, `style` and `number` of the cells in these styles that hold one.

        An address may be null.
        """
        style = rf'\ss="(?:{"|".join(map(str, styles))})"'
        cell = rf"<{_PREFIX}c(?:\s[^>]*)?{style}[^>/]*>\s*(?:{_FORMULA}\s*)?<{_PREFIX}v>[^<]+"
        xml = pl.Series("cell", [self.xml.decode(errors="replace") if styles else ""])
        cells = xml.str.extract_all(cell).explode().to_frame()
        tag = pl.col("cell")
        return (
            cells.filter(~tag.str.contains(r'^[^>]*\st="[^n]'))
            .select(
                address=tag.str.extract(r'^[^>]*\sr="([A-Z]+[0-9]+)"'),
                style=tag.str.extract(r'\ss="([0-9]+)"').cast(pl.Int64),
                number=tag.str.extract(r">\s*([^>\s]+)\s*$").cast(pl.Float64, strict=False),
            )
            .drop_nulls("number")
        )


def sheet_parts(data: bytes, sheet: str) -> SheetParts | None:
    """None for the workbooks that are laid out otherwise: xls, xlsb and ods."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            entry = {sheet_element.get("name"): sheet_element for sheet_element in book.iterfind(".//{*}sheet")}[sheet]
            link = {name.rpartition("}")[2]: value for name, value in entry.items()}["id"]
            target = {link.get("Id"): link.attrib["Target"] for link in links}[link]
            is_from_libreoffice = any(version.get("appName") == "Calc" for version in book.iterfind("{*}fileVersion"))
            has_styles = "xl/styles.xml" in archive.namelist()
            date_systems = [properties.get("date1904") for properties in book.iterfind("{*}workbookPr")]
            return SheetParts(
                xml=archive.read(posixpath.join("/xl", target).lstrip("/")),
                formats=_formats(archive.read("xl/styles.xml")) if has_styles else [],
                counts_from_1904="1" in date_systems or "true" in date_systems,
                is_from_libreoffice=is_from_libreoffice,
                awaits_calculation=not is_from_libreoffice and _awaits_calculation(book, archive.namelist()),
            )
    except (KeyError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError):
        return None


def _awaits_calculation(book: ElementTree.Element, parts: Sequence[str]) -> bool:
    settings = book.find("{*}calcPr")
    if settings is None:
        return False
    # Excel saves a calculation chain with any formula, whether or not it calculates by itself.
    is_left_to_the_user = settings.get("calcMode") == "manual" and "xl/calcChain.xml" not in parts
    return is_left_to_the_user or settings.get("fullCalcOnLoad") in ("1", "true")


def _formats(xml: bytes) -> list[str]:
    styles = ElementTree.fromstring(xml)
    codes = {str(number): code for number, code in _BUILT_IN.items()}
    for number_format in styles.iterfind("{*}numFmts/{*}numFmt"):
        codes[number_format.attrib["numFmtId"]] = number_format.get("formatCode", "")
    return [codes.get(style.get("numFmtId", ""), "") for style in styles.iterfind("{*}cellXfs/{*}xf")]
