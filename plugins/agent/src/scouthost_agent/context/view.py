"""What a model is shown of a chat: its rounds, after the shortenings that the chat records."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import attrs

from scouthost import ParameterError
from scouthost_agent.chats.history import History, Output, Round
from scouthost_agent.chats.reading import Message
from scouthost_agent.chats.records import as_text, encodable, json_message
from scouthost_agent.pictures import Album
from scouthost_agent.providers.api import Entry

_SUMMARY_LABEL = "[A summary of the work so far, in place of messages that no longer fit. Go on from here.]"
_LOST_PICTURE = "[The picture has changed since, or is no longer there.]"


@attrs.frozen
class Shortening:
    """One change to the model's view.

    Attributes:
        drop: What the rounds lose: their tools' outputs, their reasoning, or everything, for a summary.
        rounds: Their positions in the chat.
        characters: How much of the start of each output stays.
        summary: What stands in the place of the messages.
        quoted: The positions of the user's messages that stay beside the summary.
    """

    drop: Literal["outputs", "reasoning", "messages"]
    rounds: range
    characters: int = 0
    summary: str = ""
    quoted: Sequence[int] = ()

    def message(self, position: int) -> Message:
        """Return the record for a chat that has this many rounds.

        It counts rounds backwards from its own line. So it means the same whatever start chat, brief or import comes
        before the conversation in a later turn.
        """
        record: dict[str, Any] = {"drop": self.drop, "from": position - self.rounds.start}
        record["kept"] = position - self.rounds.stop
        quoted = [position - index for index in self.quoted]
        optional = {"characters": self.characters, "quoted": quoted, "summary": self.summary}
        return json_message("shortened", record | {key: value for key, value in optional.items() if value})

    @classmethod
    def from_record(cls, record: dict[str, Any], position: int) -> Shortening:
        quoted = record.get("quoted", [])
        counts = [record.get("from"), record.get("kept"), record.get("characters", 0)]
        is_sound = (
            record["drop"] in ("outputs", "reasoning", "messages")
            and isinstance(quoted, list)
            and all(type(count) is int and count >= 0 for count in (*counts, *quoted))
        )
        if not is_sound:
            raise ParameterError(f"`shortened: {as_text(record)[:80]}` cannot be read. Remove that line.")
        rounds = range(max(position - record["from"], 0), max(position - record["kept"], 0))
        summary = as_text(record.get("summary", ""))
        return cls(record["drop"], rounds, record.get("characters", 0), summary, [position - back for back in quoted])


@attrs.frozen
class Slot:
    """A round's place in the view.

    Attributes:
        round: The round as the chat holds it.
        is_shown: False once a summary stands for it.
        output_limit: How many characters of each output are shown, if not all.
        summary: The summary that comes after it.
    """

    round: Round
    is_shown: bool = True
    output_limit: int | None = None
    summary: str = ""

    def shown(self) -> list[Round]:
        """Return what the model sees in this place."""
        rounds = []
        if self.is_shown and self.output_limit is not None:
            outputs = tuple(_cut(output, self.output_limit) for output in self.round.outputs)
            rounds.append(attrs.evolve(self.round, outputs=outputs))
        elif self.is_shown:
            rounds.append(self.round)
        if self.summary:
            rounds.append(Round("user", f"{_SUMMARY_LABEL}\n{encodable(self.summary)}"))
        return rounds


def view_of(history: History) -> list[Slot]:
    """Return a slot for each round of a chat."""
    view = [Slot(round) for round in history.rounds]
    for position, record in history.shortenings:
        _apply(Shortening.from_record(record, position), view)
    return view


def shortened(view: Sequence[Slot], shortening: Shortening) -> list[Slot]:
    """Return the view as it would be after one more shortening."""
    changed = list(view)
    _apply(shortening, changed)
    return changed


def entries_of(slots: Iterable[Slot], model: str, album: Album) -> list[Entry]:
    """Return what a provider is given for these slots."""

    def with_picture(entry: Entry, source: str | None, digest: str | None = None) -> Entry:
        if source is None:
            return entry
        if picture := album.get(source, digest):
            return attrs.evolve(entry, picture=picture)
        return attrs.evolve(entry, text=f"{entry.text}\n{_LOST_PICTURE}")

    entries = []
    for slot in slots:
        for round in slot.shown():
            said = Entry(round.role, round.text, round.calls, state=round.state_for(model))
            entries.append(with_picture(said, round.image))
            for call, output in zip(round.calls, round.outputs, strict=True):
                result = Entry("tool", output.text, call_id=call.id, failed=output.failed)
                entries.append(with_picture(result, output.image, output.image_digest))
    return entries


def _apply(shortening: Shortening, view: list[Slot]) -> None:
    for index in shortening.rounds:
        slot = view[index]
        if shortening.drop == "messages":
            is_quoted = slot.is_shown and index in shortening.quoted
            summary = shortening.summary if index == shortening.rounds[-1] else ""
            view[index] = attrs.evolve(slot, is_shown=is_quoted, summary=summary)
        elif shortening.drop == "reasoning":
            view[index] = attrs.evolve(slot, round=attrs.evolve(slot.round, reasoning=None))
        elif slot.output_limit is None or shortening.characters < slot.output_limit:
            view[index] = attrs.evolve(slot, output_limit=shortening.characters)


def _cut(output: Output, characters: int) -> Output:
    """Return the start of an output, with a note of where the whole is. With no characters, its picture goes too."""
    note = f"[Cut at {characters} characters to save room." if characters else "[Dropped to save room."
    note += f" The whole result is in var/jobs/{output.job}.]" if output.job else "]"
    image = output.image if characters else None
    if len(output.text) <= characters + len(note) and image == output.image:
        return output
    return attrs.evolve(output, text=f"{output.text[:characters]}\n{note}".lstrip("\n"), image=image)
