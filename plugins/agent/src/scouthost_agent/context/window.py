"""How large a request is, and how large it may be.

No tokenizer is at hand for most models. So sizes are estimates, and the server's counts correct their scale.
"""

import json
import string
from collections.abc import Iterable, Mapping
from typing import Any

from scouthost_agent.providers.api import Entry

_LETTERS = (string.ascii_letters + " ").encode()
_LETTERS_PER_TOKEN = 4
_ASCII = bytes(range(128))
_TOKENS_PER_MESSAGE = 6
_TOKENS_PER_CALL = 15
_PIXELS_PER_TOKEN = 750
# Much of a state is signatures, which cost no tokens.
_STATE_CHARACTERS_PER_TOKEN = 8
# A count that differs from the estimate by more than this is no count of the whole request.
_LEAST_SCALE = 0.5


def size_of_text(text: str) -> int:
    """Return a guess at a text's tokens. Digits and signs count singly, since tables of numbers are that dear."""
    content = text.encode(errors="replace")
    other = len(content.translate(None, _LETTERS))
    beyond_ascii = len(content.translate(None, _ASCII))
    return (len(content) - other) // _LETTERS_PER_TOKEN + other - beyond_ascii * 2 // 3


def size_of_entries(entries: Iterable[Entry]) -> int:
    size = 0
    for entry in entries:
        size += _TOKENS_PER_MESSAGE + size_of_text(entry.text)
        size += sum(_TOKENS_PER_CALL + size_of_text(call.name + call.arguments) for call in entry.calls)
        if entry.picture:
            size += entry.picture.width * entry.picture.height // _PIXELS_PER_TOKEN
        if entry.state:
            size += len(json.dumps(entry.state)) // _STATE_CHARACTERS_PER_TOKEN
    return size


def size_of_tools(tools: Iterable[Mapping[str, Any]]) -> int:
    # Tokenizers join the quotes of JSON to the signs beside them.
    return sum(size_of_text(json.dumps(tool, ensure_ascii=False).replace('"', "")) for tool in tools)


class Window:
    """What is known of a model's context.

    Attributes:
        tokens: Its size, if that is known or has been guessed.
    """

    def __init__(self, tokens: int | None, answer_tokens: int) -> None:
        self.tokens = tokens
        self._answer_tokens = answer_tokens
        self._needed_for_answer = 0
        self._scale = 1.0
        self._largest_accepted = 0

    def whole(self) -> int | None:
        """Return the size of the context, in the units of the estimates."""
        return int(self.tokens / self._scale) if self.tokens else None

    def limit(self) -> int | None:
        """Return the estimate at which a request is to be shortened, so that there is room for its answer."""
        return int((self.tokens - self.room_for_answer()) / self._scale) if self.tokens else None

    def room_for_answer(self) -> int:
        """Return the tokens that are kept free.

        That is a fifth of the context; up to half if the chat allows longer answers; and up to three quarters once an
        answer has run out of room.
        """
        tokens = self.tokens or 0
        allowed = min(self._answer_tokens, tokens // 2)
        needed = min(self._needed_for_answer, tokens * 3 // 4)
        return max(tokens // 5, allowed, needed)

    def narrow(self, tokens: int | None) -> bool:
        """Take in a size that the server has named, and return whether it is news."""
        if tokens is None or (self.tokens is not None and self.tokens <= tokens):
            return False
        self.tokens = tokens
        return True

    def note_accepted(self, estimate: int, counted: int) -> None:
        if counted and estimate:
            self._scale = max(counted / estimate, _LEAST_SCALE)
        self._largest_accepted = max(self._largest_accepted, counted)

    def note_refused(self, estimate: int, named: int | None) -> None:
        """Take in that a request was too long, so that the next one will be shorter."""
        if named is None:
            refused = int(estimate * self._scale)
            # The context lies between what was accepted and what was refused.
            guess = self._largest_accepted if refused // 2 < self._largest_accepted < refused else refused * 3 // 4
            self.tokens = max(min(guess, self.tokens or guess), 1)
        elif not self.narrow(named):
            # The size was known, so it is the estimate that was too low.
            self._scale = max(self._scale * 1.25, named / max(estimate, 1))

    def note_cut_answer(self, tokens: int) -> None:
        """Take in that an answer of this length ran into the end of the context."""
        self._needed_for_answer = max(self.room_for_answer(), tokens) * 2
