"""Keeping a page's text as it is: TeX that a script would typeset, and signs that Markdown would take for markup."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from scouthost_convert.web.rewriting.formulas import formula
from scouthost_convert.web.rewriting.nodes import children, is_inside
from scouthost_convert.web.rewriting.verbatim import Verbatim

_LITERAL_TAGS = {"code", "kbd", "pre", "samp", "script", "style", "svg", "textarea", "title", "xmp"}
_TYPESETS = re.compile(r"mathjax|katex|class=[\"']?(?:math|arithmatex)", re.IGNORECASE)
_MAY_MATTER = re.compile(r"[<&*_`$\\]|\]\(")
_DOLLARS = r"\$\$(?P<display>[^$]+)\$\$"
# No pattern runs past its own opening mark, so marks that are never closed cost no more than others.
_ANY_TEX = re.compile(
    rf"{_DOLLARS}|\\\[(?P<brackets>(?:\\\\|\\[^][\\]|[^\\])+)\\\]|\\\((?P<inline>(?:\\[^()]|[^\\])+)\\\)"
    r"|(?P<environment>\\begin\{(?P<name>[a-z]+\*?)\}(?:(?!\\begin\{(?P=name)\}).){1,5000}?\\end\{(?P=name)\})"
    r"|\$(?P<dollar>[^$\s](?:[^$\n]*[^$\s\\])?)\$(?!\d)",
    re.DOTALL,
)
_DISPLAY_TEX = re.compile(_DOLLARS)
_TAG_OR_ENTITY = r"<(?=[A-Za-z/!?]|$)|&(?=#?\w+;)|\](?=\()"
# Each of these is markup only where it both opens and closes.
_PAIRED = {
    r"\*": (r"\*\S", r"\S\*"),
    r"(?<![^\W_])_|_(?![^\W_])": (r"(?<!\w)_\S", r"\S_(?!\w)"),
    "`": ("`", "`"),
}


def rewrite_prose(page: LexborHTMLParser, html: str, verbatim: Verbatim) -> None:
    tex = _ANY_TEX if _TYPESETS.search(html) else _DISPLAY_TEX
    for parent in {line_break.parent for line_break in page.css("br")}:
        if parent is not None and not is_inside(parent, _LITERAL_TAGS):
            _join_lines_of_tex(parent, tex)
    texts = [node for node in page.root.traverse(include_text=True) if node.is_text_node] if page.root else []
    for node in texts:
        text = node.text_content or ""
        if _MAY_MATTER.search(text) and not is_inside(node, _LITERAL_TAGS):
            node.replace_with(_protected(node, text, tex, verbatim))


def _join_lines_of_tex(parent: LexborNode, tex: re.Pattern[str]) -> None:
    """Editors put a `<br>` at each line's end, also within a formula."""
    if parent.tag not in _LITERAL_TAGS and all(child.tag == "br" for child in children(parent)):
        text = parent.text(separator="\n").strip()
        if tex.fullmatch(text):
            parent.inner_html = ""
            parent.insert_child(text)


def _protected(node: LexborNode, text: str, tex: re.Pattern[str], verbatim: Verbatim) -> str:
    parts, position = [], 0
    for found in tex.finditer(text):
        source = found[found.lastgroup or 0]
        is_display = found.lastgroup not in ("inline", "dollar")
        parts += [
            _escaped(text[position : found.start()], verbatim),
            formula(node, source, verbatim, is_display=is_display),
        ]
        position = found.end()
    return "".join([*parts, _escaped(text[position:], verbatim)])


def _escaped(text: str, verbatim: Verbatim) -> str:
    signs = [_TAG_OR_ENTITY]
    for sign, (opens, closes) in _PAIRED.items():
        if (opening := re.search(opens, text)) and re.search(closes, text[opening.start() + 1 :]):
            signs.append(sign)
    # A backslash before such a sign must be escaped with it.
    return re.sub(
        rf"(?<!\\)(\\*+)({'|'.join(signs)})", lambda found: verbatim.word_for(f"{found[1] * 2}\\{found[2]}"), text
    )
