"""What a server's refusal means. The APIs have no common codes for these, so they are told by their wording."""

import re
from collections.abc import Iterable
from contextlib import suppress

_TOO_LONG = re.compile(
    r"(prompt|input) is too long|context[_ ](length|window|size|limit)|maximum prompt length|input token count"
    r"|reduce the length|model token limit|request_too_large|too many images|too much media",
    re.IGNORECASE,
)
_CONTEXT_SIZE = re.compile(
    r"maximum (?:context|prompt) length is (\d+)|tokens > (\d+) maximum|context size \((\d+)"
    r"|tokens allowed \(?(\d+)|context limit: \d+ \+ \d+ > (\d+)|configured limit of (\d+)"
)
_ANSWER_LIMIT = re.compile(r"max_tokens: \d+ > (\d+)")
_NOT_TAKEN = r"unsupported|not support|n't support|deprecated|unknown|unrecognized|not permitted|not allowed|only"
_SIGHT = r"image|vision|multi-?modal"
_NO_PICTURES = re.compile(
    rf"({_SIGHT}).{{0,60}}({_NOT_TAKEN})|({_NOT_TAKEN}|not a|support).{{0,60}}({_SIGHT})", re.IGNORECASE
)
_BAD_REASONING = re.compile(
    r"`(redacted_)?thinking` block|encrypted.content|(corrupted|invalid) thought.signature|type 'reasoning'",
    re.IGNORECASE,
)
# These only tune the sampling, so an answer without them is still the answer that was asked for.
_SAMPLING_OPTIONS = ("temperature", "top_p", "top_k", "presence_penalty", "frequency_penalty", "seed")


class Refusal:
    """An error that a provider raised.

    Attributes:
        status: Its HTTP status, if it has one.
    """

    def __init__(self, error: Exception) -> None:
        status = getattr(error, "status_code", None)
        self.status = status if isinstance(status, int) else None
        self._error = error
        self._said = str(error)

    def is_too_long(self) -> bool:
        """Return whether the request exceeds the context. A rate limit may be worded much the same."""
        return self.status == 413 or (self.status != 429 and _TOO_LONG.search(self._said) is not None)

    def context_tokens(self) -> int | None:
        """Return the size of the context, if it is named."""
        found = _CONTEXT_SIZE.search(self._said)
        return int(found[found.lastindex or 0]) if found else None

    def answer_tokens(self) -> int | None:
        """Return the greatest limit for an answer that the model takes, if that is what was refused."""
        found = _ANSWER_LIMIT.search(self._said)
        return int(found[1]) if found else None

    def sampling_options(self, given: Iterable[str]) -> list[str]:
        """Return those of the given options of sampling that the model does not take."""
        if self.status not in (400, 422) or not re.search(_NOT_TAKEN, self._said, re.IGNORECASE):
            return []
        return [name for name in given if name in _SAMPLING_OPTIONS and re.search(rf"\b{name}\b", self._said)]

    def is_about_pictures(self) -> bool:
        return _NO_PICTURES.search(self._said) is not None

    def is_about_reasoning(self) -> bool:
        return self.status == 400 and _BAD_REASONING.search(self._said) is not None

    def may_pass(self) -> bool:
        """Return whether the server is busy or failing for now. A spent quota has the status of a rate limit."""
        if self.status is None or "insufficient_quota" in self._said:
            return False
        return self.status in (408, 409, 429) or self.status >= 500

    def is_unreachable(self) -> bool:
        """Return whether no answer came at all. The two SDKs have classes of one name for that."""
        return any(kind.__name__ == "APIConnectionError" for kind in type(self._error).__mro__)

    def seconds_to_wait(self) -> float | None:
        """Return the wait that the server asks for, if it does."""
        headers = getattr(getattr(self._error, "response", None), "headers", {})
        for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
            with suppress(KeyError, ValueError):
                return max(0.0, float(headers[name]) / per_second)
        return None
