"""MathML as TeX. Signs and Greek letters stay the Unicode characters that they are."""

import re

from selectolax.lexbor import LexborNode

from scouthost_convert.web.rewriting.nodes import children

# Elements with a fixed number of parts.
_FORMS = {
    "mfrac": r"\frac{%s}{%s}",
    "msup": "%s^{%s}",
    "msub": "%s_{%s}",
    "msubsup": "%s_{%s}^{%s}",
    "munder": "%s_{%s}",
    "munderover": "%s_{%s}^{%s}",
}
_ACCENTS = {"¯": "overline", "‾": "overline", "―": "overline", "^": "hat", "ˆ": "hat", "~": "tilde", "˜": "tilde"}
_ACCENTS |= {"→": "vec", "\u20d7": "vec", "˙": "dot", "¨": "ddot"}
_STYLES = {"bold": "mathbf", "double-struck": "mathbb", "script": "mathcal", "fraktur": "mathfrak"}
_UNSEEN = ("annotation", "annotation-xml", "mphantom", "none")
_SPELLED = str.maketrans(
    {sign: f"\\{sign}" for sign in "{}%#&$_"}
    | {"\\": r"\backslash ", "\u2061": " ", "\u2062": " ", "\u2063": ",", "\u2064": "+"}
)


def tex_of(math: LexborNode) -> str:
    """Return the TeX that a formula was made from if the page keeps it, and else a translation."""
    for annotation in math.css("annotation"):
        if "tex" in (annotation.attributes.get("encoding") or "").lower().removeprefix("text"):
            return annotation.text()
    return _translated(math)


def _translated(node: LexborNode) -> str:
    tag = node.tag or ""
    if tag in _UNSEEN:
        return ""
    if not (elements := children(node)):
        return _token(node)
    parts = [_translated(element) for element in elements]
    if tag == "mfrac" and len(parts) == 2 and re.fullmatch(r"0[a-z]*", node.attributes.get("linethickness") or ""):
        return rf"{{{parts[0]} \atop {parts[1]}}}"
    if tag in _FORMS and len(parts) == _FORMS[tag].count("%s"):
        # A script belongs to its whole base, so `(a+b)` squared needs braces.
        if tag != "mfrac" and children(elements[0]):
            parts[0] = f"{{{parts[0]}}}"
        return _FORMS[tag] % tuple(parts)
    if tag == "mroot" and len(parts) == 2:
        return rf"\sqrt[{parts[1]}]{{{parts[0]}}}"
    if tag == "mover" and len(parts) == 2:
        accent = _ACCENTS.get(parts[1])
        return rf"\{accent}{{{parts[0]}}}" if accent else rf"\overset{{{parts[1]}}}{{{parts[0]}}}"
    if tag == "mmultiscripts":
        return _with_scripts(parts, [element.tag for element in elements])
    return _sequence(node, parts)


def _sequence(node: LexborNode, parts: list[str]) -> str:
    attributes = node.attributes
    match node.tag:
        case "msqrt":
            return rf"\sqrt{{{_joined(parts)}}}"
        case "mtable":
            return r"\begin{matrix} " + r" \\ ".join(parts) + r" \end{matrix}"
        case "mtr" | "mlabeledtr":
            return " & ".join(parts)
        case "mfenced":
            opening, closing = attributes.get("open", "(") or "", attributes.get("close", ")") or ""
            separator = (attributes.get("separators", ",") or "").strip()[:1]
            return opening.translate(_SPELLED) + separator.join(parts) + closing.translate(_SPELLED)
        case "menclose" if "strike" in (attributes.get("notation") or ""):
            return rf"\cancel{{{_joined(parts)}}}"
    return _joined(parts)


def _joined(parts: list[str]) -> str:
    """Two numbers in a row must not read as one."""
    kept = [part for part in parts if part]
    for index in range(1, len(kept)):
        if kept[index - 1][-1].isdigit() and kept[index][0].isdigit():
            kept[index] = rf"\,{kept[index]}"
    return "".join(kept)


def _with_scripts(parts: list[str], tags: list[str | None]) -> str:
    """Write a base with pairs of lower and upper scripts after it and, following `mprescripts`, before it."""
    split = tags.index("mprescripts") if "mprescripts" in tags else len(parts)

    def scripts(pairs: list[str]) -> str:
        return "".join(f"{'_^'[index % 2]}{{{script}}}" for index, script in enumerate(pairs) if script)

    before = scripts(parts[split + 1 :])
    return ("{}" if before else "") + before + parts[0] + scripts(parts[1:split])


def _token(node: LexborNode) -> str:
    text = node.text().translate(_SPELLED)
    if node.tag == "mspace":
        return r"\ "
    if node.tag in ("mtext", "ms"):
        return rf"\text{{{text}}}" if text.strip() else r"\ "
    text = text.strip() or text[:1]
    if style := _STYLES.get(node.attributes.get("mathvariant") or ""):
        return rf"\{style}{{{text}}}"
    return rf"\operatorname{{{text}}}" if len(text) > 1 and text.isalpha() else text
