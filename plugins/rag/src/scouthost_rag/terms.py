"""The terms that BM25 sees, in an excerpt and in a prompt."""

import re
import unicodedata

from scouthost_rag.splitting import UNSPACED

_WORD = re.compile(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[\u0300-\u036f])+")
_NAME = re.compile(r"[^\W_]+(?:(?:[-_./:]|__|::)[^\W_]+)*")
# A manual seldom asks questions, so BM25 would take a question's own words for rare and telling ones.
_QUESTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be by can could did do does for from how i if in is it its me my of on or s should that "
        "the there this to was we what when where which who why will with would you your",
    )
)
_MOST_TERMS = 200


def words(text: str) -> list[str]:
    return _WORD.findall(_folded(text))


def names(text: str) -> list[str]:
    """Return each compound, such as `max_size` or `os.path`, as one term.

    It then outranks its parts found elsewhere.
    """
    compounds = _NAME.findall(_folded(text))
    # `known_hosts` is to be found within `.ssh/known_hosts` too.
    parts = [part for name in compounds for part in re.split("[./:]+", name) if part != name]
    return ["".join(filter(str.isalnum, name)) for name in (*compounds, *parts) if not name.isalnum()]


def of_prompt(prompt: str) -> list[str]:
    """Return an FTS5 query for each term of a prompt. Terms hold only letters and digits, so none is read as syntax."""
    every = words(prompt)
    telling = [word for word in every if word not in _QUESTION_WORDS] or every
    terms = dict.fromkeys([*(f'names: "{name}"' for name in names(prompt)), *(f'"{word}"' for word in telling)])
    return list(terms)[:_MOST_TERMS]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
