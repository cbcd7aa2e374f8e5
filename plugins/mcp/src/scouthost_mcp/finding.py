"""`find_tools`: the tools that best match some words, with what a model needs to call them."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from scouthost import Tool
from scouthost_mcp.listing import Entry, Listing
from scouthost_mcp.replies import Reply

_MOST_MATCHES = 5
_MOST_NAMES = 500
_WEIGHT_OF_NAME, _WEIGHT_OF_DESCRIPTION, _WEIGHT_OF_INPUTS = 3.0, 2.0, 0.7
_FILLERS = {"a", "an", "and", "for", "from", "i", "in", "into", "is", "it", "my", "of", "on", "or", "the", "to", "with"}


def find_tools(query: str, tools: Mapping[str, Tool], listing: Listing) -> Reply:
    """Reply with the best matches, their plugins' working habits, and the names of the other matches or of all."""
    ranked = _ranked(query, [listing.entry(tool) for tool in tools.values()])
    names = [entry.name for entry in ranked] or list(tools)
    for count in range(min(len(ranked), _MOST_MATCHES), -1, -1):
        best = ranked[:count]
        habits = (listing.instructions.untold_habits(tools[entry.name]) for entry in best)
        found = {
            "tools": [entry.as_json() for entry in best],
            "habits": list(dict.fromkeys(filter(None, habits))),
            "others": names[count : count + _MOST_NAMES],
        }
        reply = Reply.of_value(found)
        if (unnamed := len(names) - count - _MOST_NAMES) > 0:
            reply = reply._replace(warnings=[f"{unnamed:,} more tools are not named. Search with narrower words."])
        if reply.fits():
            break
    return reply


def _ranked(query: str, entries: Sequence[Entry]) -> list[Entry]:
    """Return the entries that hold a word of the query, best first. A word counts for more the fewer tools have it."""
    weights = {entry.name: _weights(entry) for entry in entries}
    tools_with = Counter(word for words in weights.values() for word in words)
    rarity = {word: math.log(1 + len(entries) / tools_with[word]) for word in _words(query) if word in tools_with}
    scores = {name: sum(words.get(word, 0) * rarity[word] for word in rarity) for name, words in weights.items()}
    if query in scores:
        scores[query] = math.inf
    matches = [entry for entry in entries if scores[entry.name]]
    return sorted(matches, key=lambda entry: (-scores[entry.name], len(entry.name)))


def _weights(entry: Entry) -> dict[str, float]:
    inputs = " ".join(f"{name} {about.get('description', '')}" for name, about in entry.schema["properties"].items())
    weights = dict.fromkeys(_words(inputs), _WEIGHT_OF_INPUTS)
    weights |= dict.fromkeys(_words(entry.description), _WEIGHT_OF_DESCRIPTION)
    return weights | dict.fromkeys(_words(entry.name), _WEIGHT_OF_NAME)


def _words(text: str) -> set[str]:
    """Return the words of a text or a name, without the endings by which `sorted tables` differs from `sort table`."""
    words = set(re.findall(r"[^\W\d_]+|\d+", text.casefold())) - _FILLERS
    return {re.sub(r"(?<=\w{3})(ing|ies|ed|es|e|(?<!s)s|y)$", "", word) for word in words}
