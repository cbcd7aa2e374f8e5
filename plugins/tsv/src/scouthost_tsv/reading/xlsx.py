"""What fastexcel does not tell of an xlsx sheet, from the XML inside the file."""

from __future__ import annotations

import io
import posixpath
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
_FORMULA = rf"<{_PREFIX}f[^>]*(?:/>|>[^<]*</{_PREFIX}f>)"


@attrs.frozen(eq=False)
class SheetParts:
    """A sheet's XML, the number format of each style, and how the workbook counts days."""

    xml: bytes
    formats: Sequence[str]
    counts_from_1904: bool
    is_from_libreoffice: bool

    def numbers(self, styles: Sequence[int]) -> pl.DataFrame:
        """The `address`, `style` and `number` of the cells in these styles that hold one. An address may be null."""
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
            entry = {each.get("name"): each for each in book.iterfind(".//{*}sheet")}[sheet]
            link = {name.rpartition("}")[2]: value for name, value in entry.items()}["id"]
            target = {each.get("Id"): each.attrib["Target"] for each in links}[link]
            return SheetParts(
                archive.read(posixpath.join("/xl", target).lstrip("/")),
                _formats(archive.read("xl/styles.xml")) if "xl/styles.xml" in archive.namelist() else [],
                any(each.get("date1904") in ("1", "true") for each in book.iterfind("{*}workbookPr")),
                any(each.get("appName") == "Calc" for each in book.iterfind("{*}fileVersion")),
            )
    except (KeyError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError):
        return None


def _formats(xml: bytes) -> list[str]:
    styles = ElementTree.fromstring(xml)
    codes = {str(number): code for number, code in _BUILT_IN.items()}
    codes |= {each.attrib["numFmtId"]: each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
    return [codes.get(each.get("numFmtId", ""), "") for each in styles.iterfind("{*}cellXfs/{*}xf")]
