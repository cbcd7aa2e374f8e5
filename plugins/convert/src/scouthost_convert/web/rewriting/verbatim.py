"""Carrying text through the conversion untouched."""

import hashlib
import re


class Verbatim:
    """Gives out plain words that stand for texts, and puts the texts back into the Markdown."""

    def __init__(self, html: str) -> None:
        # A page cannot hold its own digest, so none of its words is mistaken for one of these.
        self._prefix = "v" + hashlib.sha256(html.encode()).hexdigest()[:16]
        self._numbers: dict[str, int] = {}

    def word_for(self, text: str) -> str:
        return f"{self._prefix}{self._numbers.setdefault(text, len(self._numbers))}v"

    def restore(self, markdown: str) -> str:
        texts = list(self._numbers)
        return re.sub(rf"{self._prefix}(\d+)v", lambda word: texts[int(word[1])], markdown)
