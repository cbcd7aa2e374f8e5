"""The answer to a tool call: text for a model to read, the same facts as structured content, and any pictures."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from scouthost_mcp.text import sendable
from scouthost_pictures import Picture

# Gemini CLI cuts at 40,000 characters, Codex at 48,000 bytes of the structured content, and Claude Code at 50,000
# characters of it. One limit in bytes, below all three, leaves room for what a client adds.
MOST_BYTES = 39_000
# Claude Code drops the middle of a failure's text above 10,000 characters.
MOST_FAILURE_CHARACTERS = 9_900

OUTPUT_SCHEMA = {"type": "object", "required": ["job", "replayed", "warnings"]}
"""True of every reply. It leaves `result` open, since that may be a path, a preview, or not there yet."""


class Reply(NamedTuple):
    """What a call has to say.

    Attributes:
        text: The result, or the error if there is no result.
        facts: The structured content's own keys, such as `result` and `path`.
        job: The id of the job, if it left a record or is still running.
        error: Why the call failed. A failed call may have a result too.
    """

    text: str
    facts: Mapping[str, Any]
    job: str | None = None
    replayed: bool = False
    warnings: Sequence[str] = ()
    error: str | None = None
    pictures: Sequence[Picture] = ()

    @classmethod
    def of_value(cls, value: Any) -> "Reply":
        text = sendable(json.dumps(value, ensure_ascii=False))
        return cls(text, {"result": json.loads(text, parse_constant=str)})

    def texts(self) -> list[str]:
        """Return the result, and then what there is to say about it, if anything."""
        footer = []
        if self.error and self.facts:
            footer.append(f"failed: {self.error}")
        if self.job:
            footer.append(f"job: {self.job} (replayed)" if self.replayed else f"job: {self.job}")
        footer += [f"warning: {warning}" for warning in self.warnings]
        return [self.text, "\n".join(footer)] if footer else [self.text]

    def structured(self) -> dict[str, Any]:
        content = {**self.facts, "job": self.job, "replayed": self.replayed, "warnings": list(self.warnings)}
        if self.error:
            content["error"] = self.error
        return content

    def fits(self) -> bool:
        """Return whether every client passes this on whole, whichever of its two forms the client shows."""
        texts = self.texts()
        characters = sum(map(len, texts))
        if characters < MOST_BYTES // 8:  # a character takes at most six bytes in JSON
            return True
        if self.error and characters > MOST_FAILURE_CHARACTERS:
            return False
        forms = ("\n".join(texts), json.dumps(self.structured(), ensure_ascii=False))
        return all(len(form.encode()) <= MOST_BYTES for form in forms)

    def as_result(self, client: str) -> dict[str, Any]:
        """Return the protocol's `CallToolResult`. The SDK checks it, so building its model first would be waste."""
        content = [{"type": "text", "text": text} for text in self.texts()]
        content += [
            {"type": "image", "data": picture.data, "mimeType": picture.media_type} for picture in self.pictures
        ]
        result = {"resultType": "complete", "content": content, "isError": self.error is not None}
        if not (self.pictures and hides_pictures_behind_structure(client)):
            result["structuredContent"] = self.structured()
        return result


def hides_pictures_behind_structure(client: str) -> bool:
    """Return whether a client shows its model nothing but the structured content, when a result has any."""
    return client.startswith("codex")
