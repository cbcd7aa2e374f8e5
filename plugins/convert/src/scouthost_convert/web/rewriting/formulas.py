"""Giving each formula once, as TeX between dollar signs, however the page draws it."""

import re
from collections.abc import Callable

from selectolax.lexbor import LexborHTMLParser, LexborNode

from scouthost_convert.web.rewriting.mathml import tex_of
from scouthost_convert.web.rewriting.nodes import is_inside
from scouthost_convert.web.rewriting.verbatim import Verbatim

# KaTeX, MathJax and MediaWiki keep the MathML beside a drawing of it, within one of these.
_WRAPPERS = ".katex, mjx-container, .mwe-math-element"
_MATHJAX_2_DRAWINGS = re.compile(r"\b(?:MathJax|MJXc-display)")


def rewrite_formulas(page: LexborHTMLParser, verbatim: Verbatim, warn: Callable[[str], None]) -> None:
    for script in page.css('script[type^="math/" i]'):
        _remove_drawings_before(script)
        kind = (script.attributes.get("type") or "").lower()
        source = script.text()
        if "mml" in kind and (math := LexborHTMLParser(source).css_first("math")):
            source = tex_of(math)
        script.replace_with(formula(script, source, verbatim, is_display="display" in kind))
    # From the last, so that one within another is done before the outer one goes.
    for wrapper in reversed(page.css(f"{_WRAPPERS}, .MathJax:has(math)")):
        if math := wrapper.css_first("math"):
            wrapper.replace_with(_from_mathml(math, verbatim))
        elif drawn := wrapper.css_first("[data-latex]"):
            is_display = wrapper.attributes.get("display") == "true"
            wrapper.replace_with(
                formula(wrapper, drawn.attributes["data-latex"] or "", verbatim, is_display=is_display)
            )
        elif not wrapper.css_first("img"):
            warn("Some formulas are only drawn, with no TeX or MathML, and come out wrong. Convert the page's source.")
    for math in reversed(page.css("math")):
        math.replace_with(_from_mathml(math, verbatim))


def formula(place: LexborNode, tex: str, verbatim: Verbatim, *, is_display: bool) -> str:
    """Return the word that stands for a formula at some place of the page."""
    # On one line it can stand in a list or a table, but a comment would then swallow the rest.
    tex = " ".join(re.sub(r"(?<![\\\d])%.*\n", " ", tex).split())
    if not tex:
        return ""
    if "|" in tex and is_inside(place, ("td", "th")):
        tex = tex.replace(r"\|", r"\Vert ").replace("|", r"\vert ").strip()
    mark = "$$" if is_display else "$"
    return verbatim.word_for(f"{mark}{tex}{mark}")


def _from_mathml(math: LexborNode, verbatim: Verbatim) -> str:
    return formula(math, tex_of(math), verbatim, is_display=math.attributes.get("display") == "block")


def _remove_drawings_before(script: LexborNode) -> None:
    while (before := script.prev) is not None and before.is_element_node:
        if not _MATHJAX_2_DRAWINGS.search(before.attributes.get("class") or ""):
            return
        before.decompose()
