"""The words that some models were trained to find before a question or a passage.

Neither fastembed nor a server adds them, and without them such a model ranks worse and says nothing of it.
"""

import re
from typing import NamedTuple


class Prefixes(NamedTuple):
    prompt: str = ""
    excerpt: str = ""


_REPRESENT = Prefixes("Represent this sentence for searching relevant passages: ")
_INSTRUCT = Prefixes("Instruct: Given a question, retrieve passages that answer it\nQuery: ")
# By a part of the name, which differs between Hugging Face and servers. The first that fits counts.
_FAMILIES = {
    r"nomic-embed-text": Prefixes("search_query: ", "search_document: "),
    r"embeddinggemma": Prefixes("task: search result | query: ", "title: none | text: "),
    r"qwen3-embedding|papr-embed|stella.en|\be5-.*instruct": _INSTRUCT,
    r"\be5-": Prefixes("query: ", "passage: "),
    r"arctic-embed(?:2|-\w+-v2)": Prefixes("query: "),
    r"arctic-embed|mxbai-embed-large|\bbge-(?:small|base|large)-en": _REPRESENT,
}


def prefixes_of(model: str) -> Prefixes:
    for family, prefixes in _FAMILIES.items():
        if re.search(family, model, re.IGNORECASE):
            return prefixes
    return Prefixes()
