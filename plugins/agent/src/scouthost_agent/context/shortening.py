"""Deciding what a conversation loses when it nears the model's context.

Each shortening spoils the provider's cache of the request, so it frees much room at once and is then not needed for
a while.
"""

import bisect
from collections.abc import Callable, Sequence

from scouthost_agent.chats.history import Round
from scouthost_agent.context.view import Shortening, Slot, shortened

# Shares of the room, which is what the context holds beyond the parts that must stay.
_LATEST_SHARE = 1 / 3
_OLDER_SHARE = 2 / 5
_SUMMARY_SHARE = 1 / 6
_QUOTES_SHARE = 1 / 8
_LONGEST_SUMMARY = 4000
# Of the whole limit. Instructions that take more than this lose the outputs of the calls that they hold.
_OPENING_SHARE = 2 / 3
# An output that is cut shorter than this would only have the model ask for it again and again.
_SHORTEST_CUT = 200

Summarise = Callable[[Sequence[Slot], Sequence[Slot], int], str]
"""Takes the slots that state the task, those to be summarised, and the summary's size in tokens."""


class Shortener:
    """Plans the shortening of one view.

    Args:
        view: What the model would be shown.
        size: Estimates the tokens of some slots.
        limit: What the view may come to.
        standing: How many of the first rounds are the start chat and the brief.
        prompt: The rounds that this turn answers.

    Attributes:
        fixed: The size of what must stay.
    """

    def __init__(
        self, view: list[Slot], size: Callable[[Sequence[Slot]], int], limit: int, standing: int, prompt: range
    ) -> None:
        self._view = view
        self._size = size
        self._prompt = prompt
        self._bare = shortened(view, Shortening("outputs", range(len(view))))
        self._opening = self._end_of_opening(standing, limit)
        keeps_opening_whole = size(view[: self._opening]) <= limit * _OPENING_SHARE
        self._first_to_drop = self._opening if keeps_opening_whole else 0
        opening = (view if keeps_opening_whole else self._bare)[: self._opening]
        self._task = [*opening[standing:], *(view[at] for at in prompt if at >= self._opening)]
        self.fixed = size(opening[:standing]) + size(self._task)
        # If what must stay is itself near the limit, the rest borrows from the room that is kept for the answer.
        self._room = max(limit - self.fixed, limit // 8, 1)

    def plan(self, summarise: Summarise) -> list[Shortening]:
        """Return the shortenings that make the view fit. There are none if it fits, or if nothing more can go."""
        if self._excess(self._view) <= 0:
            return []
        latest = self._start_of_latest()
        steps = [Shortening("outputs", range(self._first_to_drop, latest))]
        view = shortened(self._view, steps[0])
        older = range(self._opening, latest)
        if self._size([view[at] for at in older if at not in self._prompt]) > self._room * _OLDER_SHARE:
            # The summary is made from the outputs too, as far as the model has seen them until now.
            size = min(int(self._room * _SUMMARY_SHARE), _LONGEST_SUMMARY)
            summary = summarise(self._task, self._view[older.start : older.stop], size)
            steps.append(Shortening("messages", older, summary=summary, quoted=self._quoted(older)))
            view = shortened(view, steps[-1])
        if self._excess(view) > 0:
            steps.append(self._cut_latest(view, latest))
        return self._those_that_help(steps)

    def _excess(self, view: Sequence[Slot]) -> int:
        return self._size(view) - self.fixed - self._room

    def _end_of_opening(self, standing: int, limit: int) -> int:
        """Return where the first answer of the conversation is. The task and the instructions come before it."""
        answers = [at for at in range(standing, len(self._view)) if self._view[at].round.role == "assistant"]
        if not answers:
            return len(self._view)
        # Answers that no model gave are examples, and belong to the instructions, unless they are a whole history.
        generated = next((at for at in answers if self._view[at].round.is_generated), answers[0])
        return generated if self._size(self._bare[answers[0] : generated]) <= limit // 3 else answers[0]

    def _start_of_latest(self) -> int:
        """Return where the rounds begin that stay word for word."""
        last = len(self._view) - 1
        # The last round stays, if need be with its outputs cut, unless even that would be too much.
        if last >= self._opening and last not in self._prompt and self._size(self._bare[last:]) > self._room * 0.6:
            return last + 1
        start, used = last + 1, 0
        while start > self._opening:
            if start - 1 not in self._prompt:
                used += self._size([self._view[start - 1]])
            if used > self._room * _LATEST_SHARE and start <= last:
                break
            start -= 1
        return start

    def _quoted(self, rounds: range) -> list[int]:
        """Return the user's messages that stay beside a summary: the prompt, and as many of the newest as fit."""
        quoted, left = [], self._room * _QUOTES_SHARE
        for at in reversed(rounds):
            slot = self._view[at]
            if at in self._prompt:
                quoted.append(at)
            elif slot.is_shown and _is_users_text(slot.round) and (size := self._size([Slot(slot.round)])) <= left:
                quoted.append(at)
                left -= size
        return sorted(quoted)

    def _cut_latest(self, view: list[Slot], latest: int) -> Shortening:
        """Return the mildest cut of the latest outputs that makes the view fit."""
        rounds = range(latest, len(view))
        outputs = [output for at in rounds for output in view[at].round.outputs]
        allowed = self._size(view[latest:]) - self._excess(view)

        def is_too_long(characters: int) -> bool:
            return self._size(shortened(view, Shortening("outputs", rounds, characters))[latest:]) > allowed

        if is_too_long(_SHORTEST_CUT) and any(output.image for output in outputs):
            return Shortening("outputs", rounds)
        lengths = range(_SHORTEST_CUT, max((len(output.text) for output in outputs), default=0))
        fitting = bisect.bisect_left(lengths, True, key=is_too_long)
        return Shortening("outputs", rounds, _SHORTEST_CUT + max(fitting - 1, 0))

    def _those_that_help(self, steps: list[Shortening]) -> list[Shortening]:
        helpful, view = [], self._view
        for step in steps:
            if self._size(shorter := shortened(view, step)) < self._size(view):
                helpful.append(step)
                view = shorter
        return helpful


def _is_users_text(round: Round) -> bool:
    return round.role == "user" and round.image is None
