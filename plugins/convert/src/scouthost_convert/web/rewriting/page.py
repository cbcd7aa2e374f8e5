"""The order in which a page is rewritten."""

from collections.abc import Callable

from selectolax.lexbor import LexborHTMLParser

from scouthost import ParameterError
from scouthost_convert.web.rewriting.formulas import rewrite_formulas
from scouthost_convert.web.rewriting.listings import remove_line_numbers
from scouthost_convert.web.rewriting.lists import rewrite_lists
from scouthost_convert.web.rewriting.prose import rewrite_prose
from scouthost_convert.web.rewriting.tables import TableRewriter
from scouthost_convert.web.rewriting.verbatim import Verbatim


def rewritten(html: str, verbatim: Verbatim, warn: Callable[[str], None]) -> str:
    """Parse a page as a browser does, and return it rewritten. `verbatim` must restore the Markdown made from it."""
    page = LexborHTMLParser(html)
    try:
        rewrite_formulas(page, verbatim, warn)
        rewrite_lists(page, verbatim)
    except RecursionError:
        raise ParameterError("A formula or a list nests hundreds of elements deep. Close its tags.") from None
    remove_line_numbers(page)
    TableRewriter(page).rewrite()
    # Last, since only now is it known which text is a listing's.
    rewrite_prose(page, html, verbatim)
    return page.html or ""
