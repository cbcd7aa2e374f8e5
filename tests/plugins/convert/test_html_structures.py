"""Formulas, tables, listings, lists and signs that a plain conversion gets wrong without a word."""

import html
import random

import pytest
from markdown_it import MarkdownIt

from scouthost import ParameterError
from support.documents import markdown_tables

MATHJAX = '<script src="mathjax/tex-chtml.js"></script>'


@pytest.fixture
def markdown(run):
    return lambda page: run("html2md", html=page).strip()


def katex(mathml, tex):
    source = f'<annotation encoding="application/x-tex">{tex}</annotation>' if tex else ""
    return (
        f'<span class="katex"><span class="katex-mathml"><math><semantics><mrow>{mathml}</mrow>{source}</semantics>'
        '</math></span><span class="katex-html" aria-hidden="true"><span>r2</span></span></span>'
    )


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (katex("<mi>r</mi>", r"\pi r^2"), r"$\pi r^2$"),
        (katex("<msup><mi>r</mi><mn>2</mn></msup>", None), "$r^{2}$"),
        (
            '<span class="mwe-math-element"><span style="display: none"><math display="block"><mi>x</mi></math></span>'
            '<img src="x.svg" alt="x"></span>',
            "$$x$$",
        ),
        (
            "<mjx-container><svg></svg><mjx-assistive-mml><math><mi>y</mi></math></mjx-assistive-mml></mjx-container>",
            "$y$",
        ),
        ("<math><msqrt><mn>49</mn></msqrt></math>", r"$\sqrt{49}$"),
        ("<math><mroot><mn>27</mn><mn>3</mn></mroot></math>", r"$\sqrt[3]{27}$"),
        (
            "<math><mn>1</mn><mfrac><mn>1</mn><mrow><mi>a</mi><mo>+</mo><mn>2</mn></mrow></mfrac></math>",
            r"$1\frac{1}{a+2}$",
        ),
        ("<math><msup><mfenced><mi>a</mi><mi>b</mi></mfenced><mn>10</mn></msup></math>", "${(a,b)}^{10}$"),
        ("<math><mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts></math>", "${}_{6}^{14}C$"),
        ("<math><mover><mi>x</mi><mo>¯</mo></mover></math>", r"$\overline{x}$"),
        (
            "<math><mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr>"
            "<mtr><mtd><mn>3</mn></mtd></mtr></mtable></math>",
            r"$\begin{matrix} 1 & 2 \\ 3 \end{matrix}$",
        ),
        ('<script type="math/tex">F = 3kx</script><script>count()</script>', "$F = 3kx$"),
        ('<script type="math/tex; mode=display">% <![CDATA[\na < b_1 * c_2 %]]>\n</script>', "$$a < b_1 * c_2$$"),
        (
            '<span class="MathJax_Preview">a2</span><span class="MathJax">a2</span>'
            '<script type="math/tex">a^2</script>',
            "$a^2$",
        ),
        (r"$$S = \{ 2, 4 \}$$", r"$$S = \{ 2, 4 \}$$"),
        (MATHJAX + r"\(a\,b &lt;c\)", r"$a\,b <c$"),
        (MATHJAX + r"\[a \\[2pt] b\]", r"$$a \\[2pt] b$$"),
        (MATHJAX + r"\begin{align} a \\ b \end{align}", r"$$\begin{align} a \\ b \end{align}$$"),
        (MATHJAX + r"$\{x\}$ for $5 or $6", r"$\{x\}$ for $5 or $6"),
        (r"<span>$$a \\<br>\{b\}$$</span>", r"$$a \\ \{b\}$$"),
    ],
)
def test_a_formula_comes_once_as_tex(markdown, page, expected):
    assert markdown(f"<p>It is {page} here.</p>") == f"It is {expected} here."


def test_a_formula_with_bars_stays_in_its_cell(markdown):
    page = f"<table><tr><th>Size<th>Note<tr><td>{katex('', '|x|')}<td>plain</table>"
    assert markdown_tables(markdown(page)) == [[["Size", "Note"], [r"$\vert x\vert$", "plain"]]]


def test_a_formula_that_is_only_drawn_gets_a_warning(host):
    job = host.job("ComputerUse", "html2md", html='<p>It is <span class="katex"><span>r2</span></span></p>')
    job.run()
    assert "only drawn" in job.warnings[0]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            '<tr><td colspan="3">Tea<tr><td>a<td>b<td>c<tr><td>d<td><td>4',
            [["Tea", "", ""], ["a", "b", "c"], ["d", "", "4"]],
        ),
        (
            "<tr><td><a href=a>a</a><td><a href=b>b</a><tr><td><a href=c>c</a><td><a href=d>d</a>",
            [["a", "b"], ["c", "d"]],
        ),
        ("<tr><td>a<td>b<td>c<tr><td>d<tr><td>e<td>f", [["a", "b", "c"], ["d", "", ""], ["e", "f", ""]]),
        ('<tr><th>a<th>b<tr><td rowspan="0">c<td>1<tr><td>2', [["a", "b"], ["c", "1"], ["", "2"]]),
        ('<tr><td>a<td rowspan="0">b<td>c<tr><td>d<td>e', [["a", "b", "c"], ["d", "", "e"]]),
        ('<tbody><tr><td rowspan="9">a<td>b<tr><td>c<tbody><tr><td>d<td>e', [["a", "b"], ["", "c"], ["d", "e"]]),
        ('<tr><th colspan="100">a<tr><td>b<td>c', [["a", ""], ["b", "c"]]),
        ("<tr><th>a<th>b<tr><td>1<br>2<td>3", [["a", "b"], ["1<br>2", "3"]]),
    ],
)
def test_cells_keep_their_places(markdown, rows, expected):
    assert markdown_tables(markdown(f'<table border="0">{rows}</table>')) == [expected]


def test_spans_past_the_limit_are_refused(markdown):
    with pytest.raises(ParameterError, match="empty cells"):
        markdown("<table><tr><th>a" + '<tr><td colspan="1000">b' * 1100)


def test_a_table_or_listing_in_a_cell_follows_the_table(markdown):
    parts = "<table><tr><th>Part<th>Count<tr><td>bolt 8<td>20</table>"
    page = f"<table><tr><th>Order<th>Lines<tr><td>A7<td>{parts}<tr><td>B2<td>Run <pre>if a:\n  b</pre></table>"
    assert markdown(page) == (
        "| Order | Lines |\n| --- | --- |\n| A7 | [table 1] |\n| B2 | Run [listing 2] |\n\n"
        "[table 1]\n\n| Part | Count |\n| --- | --- |\n| bolt 8 | 20 |\n\n[listing 2]\n\n```\nif a:\n  b\n```"
    )


def test_tables_three_deep_stay_apart(markdown):
    page = "x"
    for name in "cba":
        page = f"<table><tr><th>{name}<th>of<tr><td>1<td>{page}</table>"
    assert [table[0][0] for table in markdown_tables(markdown(page))] == ["a", "b", "c"]


def test_a_table_that_lays_out_the_page_is_read_in_turn(markdown):
    page = "<table><tr><td>Menu<td><h1>Tides</h1><p>Two.</p><table><tr><td>a<td>b<tr><td>1<td>2</table></table>"
    assert markdown(page) == "Menu\n\n# Tides\n\nTwo.\n\n| a | b |\n| --- | --- |\n| 1 | 2 |"


@pytest.mark.parametrize(
    "page",
    [
        "<table><tr><td><pre>1\n2</pre><td><div><pre>if a &lt;b:\n    go()\n</pre></div></table>",
        '<table><tr><td class="blob-num"><td>if a &lt;b:<tr><td class="blob-num"><td>    <b>go</b>()</table>',
        '<table><tr><td class="gutter"><div>1</div><div>2</div><td><div><div>if a &lt;b:</div>'
        "<div>&nbsp;&nbsp;&nbsp;&nbsp;go()</div></div></table>",
        '<pre><span class="linenos">1</span>if a &lt;b:\n<span class="linenos">2</span>    go()</pre>',
        "<pre><code><table><tr><td>1<td>if a &lt;b:<tr><td>2<td>    go()</table></code></pre>",
    ],
)
def test_a_listing_loses_its_line_numbers(markdown, page):
    assert markdown(page) == "```\nif a <b:\n    go()\n```"


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ('<ol><li>a<li value="7">b<li>c</ol>', "- 1\\. a\n- 7\\. b\n- 8\\. c"),
        ("<ol reversed><li>a<li>b</ol>", "- 2\\. a\n- 1\\. b"),
        ('<ol type="A" start="26"><li>a<li>b</ol>', "- Z. a\n- AA. b"),
        ('<ol><li>a<ol style="list-style-type: lower-roman" start="4"><li><p>b</p></ol></ol>', "1. a\n   - iv. b"),
        ('<ol start="3"><li>a<li value="4">b</ol>', "3. a\n4. b"),
    ],
)
def test_items_keep_the_numbers_that_a_browser_shows(markdown, page, expected):
    assert markdown(page) == expected


def test_signs_are_escaped_only_where_they_would_be_markup(markdown):
    page = "<p>Name it &lt;plot&gt;.csv if a &lt; b_c * 2, not <code>&lt;x&gt;</code> or <kbd>&lt;y&gt;</kbd>.</p>"
    assert markdown(page) == "Name it \\<plot>.csv if a < b_c * 2, not `<x>` or `<y>`."


def test_text_reads_in_a_viewer_as_it_did_in_the_page(markdown):
    draw = random.Random(5)
    pieces = ["<a>", "</b>", "<!--", "&lt;", "*", "**", "_", "__", "`", "\\", "[x](y)", " ", " ", "word", "2"]
    texts = [" ".join(f"It {''.join(draw.choices(pieces, k=6))} ends".split()) for _ in range(300)]
    tokens = MarkdownIt().parse(markdown("".join(f"<p>{html.escape(text)}</p>" for text in texts)))
    shown = [[child.content for child in token.children if child.type == "text"] for token in tokens if token.children]
    assert list(map("".join, shown)) == texts
