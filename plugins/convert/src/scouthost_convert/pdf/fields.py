"""What was typed into a form. It lies in annotations, apart from the page's own text."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pypdfium2 import raw  # type: ignore[import-untyped]

from scouthost_convert.pdf.layout import Box, Line, Word

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOSEN = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_USUAL_SIZE = 10


class Field(NamedTuple):
    """A filled field. Text that was typed onto the page, with no field under it, has no name."""

    name: str
    value: str
    box: Box


def read_fields(page: Any, form: Any, place: Callable[[float, float], tuple[float, float]]) -> Iterator[Field]:
    """Yield the values that a viewer shows. `form` is PDFium's handle of the document's form, if it has one."""
    rect = raw.FS_RECTF()
    for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        annotation = raw.FPDFPage_GetAnnot(page.raw, index)
        try:
            name, value = _name_and_value(form, annotation)
            if value.strip() and raw.FPDFAnnot_GetRect(annotation, rect):
                (x1, y1), (x2, y2) = place(rect.left, rect.bottom), place(rect.right, rect.top)
                yield Field(name, value, Box(min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)))
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _name_and_value(form: Any, annotation: Any) -> tuple[str, str]:
    kind = raw.FPDFAnnot_GetSubtype(annotation)
    if kind not in (raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_WIDGET) or raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
        return "", ""
    if kind == raw.FPDF_ANNOT_FREETEXT:
        return "", _text(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if not form:  # Some programs that merge PDFs keep the fields but drop the document's list of them.
        return _text(raw.FPDFAnnot_GetStringValue, annotation, b"T"), _unlisted_value(annotation)
    name = _text(raw.FPDFAnnot_GetFormFieldAlternateName, form, annotation)
    return name or _text(raw.FPDFAnnot_GetFormFieldName, form, annotation), _value(form, annotation)


def _value(form: Any, annotation: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, annotation)
    if kind in _TICKED:
        return "☒" if raw.FPDFAnnot_IsChecked(form, annotation) else "☐"
    if kind in _CHOSEN:
        # The stored value may be a code, where the viewer shows a label.
        options = range(raw.FPDFAnnot_GetOptionCount(form, annotation))
        chosen = [index for index in options if raw.FPDFAnnot_IsOptionSelected(form, annotation, index)]
        if chosen:
            return ", ".join(_text(raw.FPDFAnnot_GetOptionLabel, form, annotation, index) for index in chosen)
    is_password = raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
    if is_password or kind not in (*_CHOSEN, raw.FPDF_FORMFIELD_TEXTFIELD):
        return ""
    return _text(raw.FPDFAnnot_GetFormFieldValue, form, annotation)


def _unlisted_value(annotation: Any) -> str:
    if state := _text(raw.FPDFAnnot_GetStringValue, annotation, b"AS"):
        return "☐" if state == "Off" else "☒"
    flags = ctypes.c_float()
    raw.FPDFAnnot_GetNumberValue(annotation, b"Ff", flags)
    is_password = int(flags.value) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
    return "" if is_password else _text(raw.FPDFAnnot_GetStringValue, annotation, b"V")


def _text(getter: Callable[..., int], *arguments: Any) -> str:
    """Call one of PDFium's getters of text, first for the length and then for the text."""
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")


def with_fields(lines: list[Line], fields: list[Field], page: int) -> list[Line]:
    """Put each value where it stands: into the line beside it, or else under the nearest line above."""
    printed, lines = list(lines), list(lines)
    for field in sorted(fields, key=lambda field: (-field.box.top, field.box.left)):
        box = field.box
        beside = [line for line in printed if box.bottom - 2 <= line.baseline < box.top - 2]
        if beside:
            _insert(min(beside, key=lambda line: (_gap(line, box), -line.baseline)), field)
            continue
        higher = [line for line in lines if line.baseline > box.bottom]
        above = min(higher, key=lambda line: line.baseline - box.top + _gap(line, box), default=None)
        is_labelled = above in printed and above.baseline - box.top + _gap(above, box) < above.size * 1.5
        text = field.value if is_labelled or not field.name else f"{field.name}: {field.value}"
        size = min(above.size, _USUAL_SIZE) if above else _USUAL_SIZE
        baseline = max(box.top - size, box.bottom)
        line = Line(page, _words(text, box, baseline, size), baseline, size, is_bold=False, is_monospaced=False)
        lines.insert(lines.index(above) + 1 if above else 0, line)
    return lines


def _gap(line: Line, box: Box) -> float:
    return max(box.left - line.right, line.left - box.right, 0)


def _insert(line: Line, field: Field) -> None:
    # The blank that the value was written on has served its purpose.
    words = [word for word in line.words if word.text.strip("_.") or not _is_under(word, field.box)]
    before = [word for word in words if word.left < field.box.left]
    line.words = [*before, *_words(field.value, field.box, line.baseline, line.size), *words[len(before) :]]


def _is_under(word: Word, box: Box) -> bool:
    return word.left < box.right and word.right > box.left


def _words(text: str, box: Box, baseline: float, size: float) -> list[Word]:
    """Spread a text from the left of its box. It stays within the box, and so within a table's cell."""
    texts = text.split()
    width = min(size / 2, (box.right - box.left) / (sum(map(len, texts)) + len(texts) + 1))
    words, left = [], box.left + width / 2
    for word in texts:
        words.append(Word(word, left, left + width * len(word), baseline))
        left += width * (len(word) + 0.5)
    return words
