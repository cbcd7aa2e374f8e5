"""Getting the model's next answer to a chat of any length."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from scouthost_agent.chats.history import history_of
from scouthost_agent.context import summaries
from scouthost_agent.context.shortening import Shortener
from scouthost_agent.context.view import Shortening, Slot, entries_of, view_of
from scouthost_agent.context.window import Window, size_of_entries, size_of_text, size_of_tools
from scouthost_agent.listener import Listener
from scouthost_agent.model import Model, ReasoningRefused
from scouthost_agent.pictures import Album
from scouthost_agent.providers.api import Completion, ContextFull, Entry, ModelError, Request
from scouthost_agent.transcript import Transcript

# A request of this size fits any model, so the server need not be asked what it takes.
_ALWAYS_FITS = 400
_MOST_REFUSALS = 20
# Servers stop a few tokens short of the end of the context.
_SLACK = 8
_ANSWER_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
# These would have a summary be a tool call or JSON, or end early.
_SHAPING_OPTIONS = ("tool_choice", "parallel_tool_calls", "response_format", "text", "stop", "stop_sequences")


class Fitter:
    """Asks a model about a growing chat, and shortens the model's view of it whenever it must.

    Args:
        model: The one that answers, and that writes the summaries.
        record: The chat. Each shortening is added to it.
        tools: The definitions of the model's tools.
        album: Reads the chat's pictures.
        listener: Hears the answer, and of each shortening.
        context_tokens: The size of the context, if the user has set it.
        standing: How many of the first rounds are the start chat and the brief.
    """

    def __init__(
        self,
        model: Model,
        record: Transcript,
        tools: Sequence[Mapping[str, Any]],
        album: Album,
        listener: Listener,
        *,
        context_tokens: int | None,
        standing: int,
    ) -> None:
        self._model = model
        self._record = record
        self._tools = tools
        self._tools_size = size_of_tools(tools)
        self._album = album
        self._listener = listener
        self._standing = standing
        limits = [model.options[name] for name in _ANSWER_LIMITS if isinstance(model.options.get(name), int)]
        self._window = Window(context_tokens, max(limits, default=0))
        self._prompt = range(0)

    def answer(self) -> Completion:
        """Return the model's answer to the chat as it stands."""
        # It is found only now, since a child that is woken gets its message just before the first call.
        self._prompt = self._prompt or _latest_prompt(self._view())
        refusal: ContextFull | None = None
        refused = None
        for _ in range(_MOST_REFUSALS):
            request = self._fitting_request()
            if refusal and request == refused:
                # It would be refused again. A lower limit may yet find something that can go.
                self._window.note_refused(self._size_of(request), refusal.context_tokens)
                continue
            try:
                answer = self._model.complete(request, self._listener.text)
            except ContextFull as error:
                refusal, refused = error, request
                self._window.note_refused(self._size_of(request), error.context_tokens)
            except ReasoningRefused:
                self._apply([Shortening("reasoning", range(len(self._view())))])
            else:
                self._window.note_accepted(self._size_of(request), answer.prompt_tokens)
                if not self._filled_context(answer):
                    return answer
                if not self._make_room_for(answer):
                    return attrs.evolve(answer, hit_length=True)
        raise self._too_long(refusal)

    def _too_long(self, refusal: ContextFull | None) -> ModelError:
        return ModelError(
            f"The chat does not fit the context of the model {self._model}, even when shortened: {refusal}. Its "
            "instructions, tools and prompt are never shortened. Offer fewer tools, show fewer files, or give the "
            "model a larger context."
        )

    def _view(self) -> list[Slot]:
        return view_of(history_of(self._record.messages))

    def _request(self) -> Request:
        history = history_of(self._record.messages)
        entries = entries_of(view_of(history), self._model.name, self._album)
        return self._model.request(history.system, entries, self._tools)

    def _size_of(self, request: Request) -> int:
        return size_of_text(request.system) + self._tools_size + size_of_entries(request.entries)

    def _fitting_request(self) -> Request:
        request = self._request()
        if self._size_of(request) > _ALWAYS_FITS:
            self._window.narrow(self._model.capacity().context_tokens)
        return self._with_answer_limit(self._request() if self._shorten(request) else request)

    def _with_answer_limit(self, request: Request) -> Request:
        """Some servers refuse a request whose limit for the answer reaches past the end of the context."""
        if self._window.tokens is None:
            return request
        return attrs.evolve(request, answer_tokens=min(request.answer_tokens, max(self._window.room_for_answer(), 1)))

    def _shortener(self, request: Request, limit: int) -> Shortener:
        def size(slots: Sequence[Slot]) -> int:
            shown = self._model.request("", entries_of(slots, self._model.name, self._album))
            return size_of_entries(shown.entries)

        left = limit - size_of_text(request.system) - self._tools_size
        return Shortener(self._view(), size, max(left, 0), self._standing, self._prompt)

    def _shorten(self, request: Request) -> bool:
        """Shorten the view if the request is near the limit, and return whether that changed it."""
        limit = self._window.limit()
        if limit is None or self._size_of(request) <= limit or not self._may_get_shorter(request):
            return False
        return self._apply(self._shortener(request, limit).plan(self._summarise))

    def _may_get_shorter(self, request: Request) -> bool:
        """Return whether what must stay fits at all. If it does not, no model call is spent on a summary."""
        whole = self._window.whole() or 0
        fixed = self._shortener(request, whole).fixed + size_of_text(request.system) + self._tools_size
        # Until the server has counted a request, the estimate may be well above the truth.
        return fixed < whole * 1.5

    def _apply(self, steps: list[Shortening]) -> bool:
        position = len(self._view())
        self._record.add(step.message(position) for step in steps)
        for step in steps:
            self._listener.notice(_notice_of(step))
        return bool(steps)

    def _filled_context(self, answer: Completion) -> bool:
        used = answer.prompt_tokens + answer.completion_tokens
        if answer.filled_context:
            self._window.narrow(used or None)
            return True
        if not answer.hit_length:
            return False
        self._window.narrow(self._model.capacity().context_tokens)
        return self._window.tokens is not None and used >= self._window.tokens - _SLACK

    def _make_room_for(self, answer: Completion) -> bool:
        """Shorten the view after an answer that ran out of context. Return whether it is worth asking again."""
        self._window.note_cut_answer(answer.completion_tokens)
        if not self._shorten(self._request()):
            return False
        self._record.add_usage(answer, "stop=context")
        self._listener.notice("The model's answer ran out of context. Asking again.")
        return True

    def _summarise(self, task: Sequence[Slot], slots: Sequence[Slot], size: int) -> str:
        def ask(prompt: str) -> str:
            request = self._model.request(summaries.INSTRUCTIONS, [Entry("user", prompt)])
            options = {name: value for name, value in request.options.items() if name not in _SHAPING_OPTIONS}
            request = self._with_answer_limit(attrs.evolve(request, options=options))
            answer = self._model.complete(request, lambda _: None)
            self._record.add_usage(answer, "for=summary")
            return answer.text

        try:
            return summaries.summarise(task, slots, size, self._window, ask)
        except ContextFull as refusal:
            raise self._too_long(refusal) from None


def _latest_prompt(view: Sequence[Slot]) -> range:
    """Return the last run of the user's messages: a prompt, with the files and pictures that come with it."""
    end = len(view)
    while end and view[end - 1].round.role != "user":
        end -= 1
    start = end
    while start and view[start - 1].round.role == "user":
        start -= 1
    return range(start, end)


def _notice_of(step: Shortening) -> str:
    if step.drop == "reasoning":
        return "The server refused the model's earlier reasoning, which is left out from here on."
    if step.drop == "messages":
        return "To fit the model's context, older messages were summarised. The chat keeps them."
    if step.characters:
        return f"To fit the model's context, the latest tool outputs were cut at {step.characters} characters."
    return "To fit the model's context, older tool outputs were dropped. The chat keeps them."
