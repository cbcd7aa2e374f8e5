"""What a terminal would show of a command's output: no colour codes, and only the last state of a redrawn line."""

import re

# Colours, window titles, links, character sets and all else that moves no text.
_DECORATION = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@CHIJL-~]|\x1b\[[0-9;]*[:<=>?][0-?]*[A-K]|\x1b[]P_^][^\x07\x1b\n]*(?:\x07|\x1b\\)"
    r"|\x1b[ -/]+[0-~]|\x1b[0-9=>Mc]|\x07"
)
_MOVE = re.compile(r"\r(?!\n)|\x08|\x1b\[[0-9;]*[ABDEFGK]")
_MOVE_OR_LINE_END = re.compile(rf"(\r?\n|{_MOVE.pattern})")
_WIDEST, _HIGHEST = 500, 200


def as_on_terminal(text: str) -> str:
    """Return the text as a terminal would leave it. A line that was not redrawn keeps its spaces and its CRLF."""
    text = _DECORATION.sub("", text)
    if not _MOVE.search(text):
        return text
    screen = _Screen()
    for position, piece in enumerate(_MOVE_OR_LINE_END.split(text)):
        if position % 2:
            screen.move(piece)
        elif piece:
            screen.write(piece)
    return screen.text()


class _Screen:
    def __init__(self) -> None:
        self._rows: list[list[str]] = [[]]
        self._line_ends: list[str] = []
        self._redrawn: set[int] = set()
        self._row = self._column = 0

    def write(self, piece: str) -> None:
        row = self._rows[self._row]
        if self._column < len(row):
            self._redrawn.add(self._row)
        row.extend(" " * (self._column - len(row)))
        row[self._column : self._column + len(piece)] = piece
        self._column += len(piece)

    def move(self, code: str) -> None:
        if code.endswith("\n"):
            self._row, self._column = self._row + 1, 0
            if self._row == len(self._rows):
                self._rows.append([])
                self._line_ends.append(code)
        elif code == "\r":
            self._column = 0
        elif code == "\b":
            self._column = max(self._column - 1, 0)
        else:
            self._follow(code[-1], int(code[2:-1].partition(";")[0][:6] or 0))

    def text(self) -> str:
        lines = []
        for number, row in enumerate(self._rows):
            line = "".join(row)
            lines.append(line.rstrip(" ") if number in self._redrawn else line)
        return "".join(line + end for line, end in zip(lines, [*self._line_ends, ""], strict=True))

    def _follow(self, letter: str, number: int) -> None:
        steps = max(number, 1)
        if letter == "K":
            self._erase(number)
        elif letter == "G":
            self._column = min(steps, _WIDEST) - 1
        elif letter == "D":
            self._column = max(self._column - steps, 0)
        else:
            down = steps if letter in "BE" else -min(steps, _HIGHEST)
            self._row = max(0, min(self._row + down, len(self._rows) - 1))
            self._column = 0 if letter in "EF" else min(self._column, _WIDEST)

    def _erase(self, part: int) -> None:
        """Erase the line after the cursor (0), before it (1), or all of it (2)."""
        row = self._rows[self._row]
        self._redrawn.add(self._row)
        if part == 0:
            del row[self._column :]
        elif part == 1 and self._column < min(len(row), _WIDEST):
            row[: self._column + 1] = " " * (self._column + 1)
        else:
            row.clear()
            self._column = min(self._column, _WIDEST)
