"""Making each table one that Markdown can hold: a plain grid, with a header and no blocks in its cells."""

from itertools import count

from selectolax.lexbor import LexborHTMLParser, LexborNode

from scouthost import ParameterError
from scouthost_convert.web.rewriting.listings import listing_in
from scouthost_convert.web.rewriting.nodes import children, move_content, whole_number

Rows = list[list[LexborNode]]

_WIDEST_SPAN = 1000  # as in browsers
_MOST_EMPTY_CELLS = 1_000_000


class TableRewriter:
    """Rewrites the tables of one page, and numbers what it moves out of their cells."""

    def __init__(self, page: LexborHTMLParser) -> None:
        self._page = page
        self._numbers = count(1)
        self._empty_cells = 0

    def rewrite(self) -> None:
        # From the last, so that a table within a cell is done before the one that holds it.
        for table in reversed(self._page.css("table")):
            groups = _row_groups(table)
            rows = [row for group in groups for row in group if row]
            if not rows:
                continue
            if listing := listing_in(self._page, table, rows):
                _listing_around(table).replace_with(listing, move=True)
            elif _is_layout(table, rows):
                self._unwrap(table, rows)
            else:
                self._move_blocks_out(table, rows)
                if not _is_plain(table, rows):
                    self._rebuild(table, [row for group in groups for row in self._grid(group)])

    def _unwrap(self, table: LexborNode, rows: Rows) -> None:
        for cell in [*children(table, "caption"), *(cell for row in rows for cell in row)]:
            block = self._page.create_node("div")
            move_content(cell, block)
            table.insert_before(block, move=True)
        table.decompose()

    def _move_blocks_out(self, table: LexborNode, rows: Rows) -> None:
        """Put each table and listing of a cell below the table, with a label in both places."""
        if len(table.css("table, pre")) == 1:
            return
        last = table
        for cell in (cell for row in rows for cell in row):
            while (block := _first_block(cell)) is not None:
                label = f"[{'table' if block.tag == 'table' else 'listing'} {next(self._numbers)}]"
                block.insert_before(f" {label} ")
                title = self._page.create_node("p")
                title.insert_child(label)
                last.insert_after(title, move=True)
                title.insert_after(block, move=True)
                last = block

    def _grid(self, group: Rows) -> list[dict[int, LexborNode]]:
        """Return each row's cells by the column in which they start."""
        grid = []
        covered_until: dict[int, int] = {}
        for index, row in enumerate(group):
            placed, column = {}, 0
            for cell in row:
                while covered_until.get(column, 0) > index:
                    column += 1
                placed[column] = cell
                width = min(max(whole_number(cell, "colspan") or 1, 1), _WIDEST_SPAN)
                height = whole_number(cell, "rowspan")
                # A height of 0 reaches to the end of the row group.
                end = len(group) if height == 0 else index + (height or 1)
                covered_until.update(dict.fromkeys(range(column, column + width), end))
                column += width
            self._count_empty(column - len(placed))
            grid.append(placed)
        return [placed for placed in grid if placed]

    def _count_empty(self, cells: int) -> None:
        self._empty_cells += cells
        if self._empty_cells > _MOST_EMPTY_CELLS:
            raise ParameterError(
                f"The page's tables span over {_MOST_EMPTY_CELLS:,} empty cells. Check each colspan, or split the page."
            )

    def _rebuild(self, table: LexborNode, grid: list[dict[int, LexborNode]]) -> None:
        # A column in which no cell starts, as under `colspan="100"`, would be empty in every row.
        columns = sorted({column for placed in grid for column in placed})
        plain = self._page.create_node("table")
        for caption in children(table, "caption"):
            plain.insert_child(caption, move=True)
        for index, placed in enumerate(grid):
            self._count_empty(len(columns) - len(placed))
            row = self._page.create_node("tr")
            for column in columns:
                cell = self._page.create_node("td" if index else "th")
                if column in placed:
                    move_content(placed[column], cell)
                row.insert_child(cell, move=True)
            plain.insert_child(row, move=True)
        table.replace_with(plain, move=True)


def _row_groups(table: LexborNode) -> list[Rows]:
    groups = [group for tag in ("thead", "tbody", "tfoot") for group in children(table, tag)]
    return [[children(row, "td", "th") for row in children(group, "tr")] for group in groups]


def _listing_around(table: LexborNode) -> LexborNode:
    """Return the `pre` that holds a table and nothing else, as some highlighters write it, or else the table."""
    node = table
    while node.parent is not None and node.parent.tag in ("code", "pre"):
        if node.parent.text().strip() != table.text().strip():
            break
        node = node.parent
    return node


def _is_layout(table: LexborNode, rows: Rows) -> bool:
    """Tell whether a table only arranges the parts of a page, which then read best one after the other."""
    cells = [cell for row in rows for cell in row]
    if children(table, "caption", "thead") or any(cell.tag == "th" for cell in cells):
        return False
    if len(cells) == 1 or table.css_first("h1, h2") or any(len(children(cell, "p")) > 3 for cell in cells):
        return True
    is_strip = len(rows) == 1 or len(cells) == len(rows)
    return is_strip and any(cell.css_first("table, pre, ul, ol, h3, h4") for cell in cells)


def _is_plain(table: LexborNode, rows: Rows) -> bool:
    has_header = all(cell.tag == "th" for cell in rows[0])
    return has_header and len(set(map(len, rows))) == 1 and not table.css_first("[colspan], [rowspan]")


def _first_block(cell: LexborNode) -> LexborNode | None:
    blocks = cell.css("table, pre")
    return next((block for block in blocks if block.tag == "table" or "\n" in block.text().strip()), None)
