"""Calling a model: waiting out passing faults, leaving out what it refuses, and errors that are safe to keep."""

import random
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from typing import Any, TypeVar

import attrs

from scouthost import Caller, Cancelled
from scouthost_agent.endpoints import Endpoint
from scouthost_agent.listener import Listener
from scouthost_agent.providers.api import Capacity, Completion, ContextFull, Entry, ModelError, Request, StreamCut
from scouthost_agent.providers.refusals import Refusal
from scouthost_agent.secrets import Secrets

T = TypeVar("T")

# Thinking counts against this limit, so it is set well above the length of any answer.
_ANSWER_TOKENS = 32_000
_LONGEST_WAIT = 120.0
# A server that does not answer at all is more often switched off or mistyped than busy.
_RETRIES_WHEN_UNREACHABLE = 2
_LONGEST_ERROR = 1000
_NO_PICTURE = "[The picture is left out, since you cannot be shown pictures. Say so if the work needs it.]"
_CURES = {
    400: "Check the chat's options.",
    401: "Check the key.",
    403: "Check what the key is allowed to use.",
    404: "Check the model's name and the base URL.",
    429: "Try again later, or check the account's quota.",
}


class ReasoningRefused(ModelError):
    """The server does not accept reasoning that it gave earlier, as when the account has changed."""


class Model:
    """An endpoint for the length of a turn. It remembers what the server has refused.

    Attributes:
        name: The provider and the model, which together can read the reasoning that this model gives.
        options: Those of the chat's options that are sent.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        options: Mapping[str, Any],
        settings: Mapping[str, Any],
        caller: Caller,
        listener: Listener,
        secrets: Secrets,
    ) -> None:
        self.name = f"{endpoint.provider.name}/{endpoint.model}"
        self.options = dict(options)
        self._endpoint = endpoint
        self._settings = settings
        self._caller = caller
        self._listener = listener
        self._secrets = secrets
        self._answer_tokens = _ANSWER_TOKENS
        self._quirks: set[str] = set()
        self._capacity: Capacity | None = None
        self._takes_pictures = True
        self._has_answered = False

    def __str__(self) -> str:
        return str(self._endpoint)

    def request(self, system: str, entries: Sequence[Entry], tools: Sequence[Mapping[str, Any]] = ()) -> Request:
        endpoint = self._endpoint
        return Request(
            model=endpoint.model,
            base_url=endpoint.base_url,
            key=endpoint.key,
            key_variable=endpoint.key_variable,
            system=system,
            entries=entries if self._takes_pictures else _without_pictures(entries),
            tools=tools,
            options=self.options,
            timeout=self._settings["timeout"],
            answer_tokens=self._answer_tokens,
            quirks=self._quirks,
        )

    def capacity(self) -> Capacity:
        """Return what the server tells of the model. Only the first call asks it."""
        if self._capacity is None:
            ask, request = self._endpoint.provider.capacity, self.request("", [])
            self._capacity = _cancellable(lambda _: ask(request), self._caller) if ask else Capacity()
        return self._capacity

    def complete(self, request: Request, on_text: Callable[[str], None]) -> Completion:
        """Return the model's answer.

        Raises:
            ContextFull: The request is too long.
            ReasoningRefused: It holds reasoning that the server does not accept.
            ModelError: The model failed in any other way, retries included.
        """
        retries = 0
        while True:
            if _has_pictures(request) and not self.capacity().takes_pictures:
                request = self._give_up_pictures(request)
            try:
                answer = self._try(request, on_text)
            except Exception as error:
                # Causes are dropped: a job's record keeps the traceback, and a server may quote the key.
                refusal = Refusal(error)
                if (simpler := self._without_what_is_refused(request, refusal)) is not None:
                    request = simpler
                    continue
                delay = self._delay_before_retry(error, refusal, retries)
                if delay is None:
                    raise self._explained(error, refusal, request) from None
                self._wait(delay, error, refusal)
                retries += 1
            else:
                self._has_answered = True
                return answer

    def _try(self, request: Request, on_text: Callable[[str], None]) -> Completion:
        def ask(abandoned: threading.Event) -> Completion:
            def pass_on(piece: str) -> None:
                if abandoned.is_set():
                    raise Cancelled
                on_text(piece)

            if self._capacity and self._capacity.check:
                self._capacity.check(request)
            return self._endpoint.provider.complete(request, pass_on)

        return _cancellable(ask, self._caller)

    def _without_what_is_refused(self, request: Request, refusal: Refusal) -> Request | None:
        """Return a request that lacks what this model does not take, or None if the refusal is of another kind."""
        if refused := refusal.sampling_options(request.options):
            self._listener.notice(f"The model does not take {' or '.join(refused)}, so that option is left out.")
            self.options = {name: value for name, value in self.options.items() if name not in refused}
            kept = {name: value for name, value in request.options.items() if name not in refused}
            return attrs.evolve(request, options=kept)
        most = refusal.answer_tokens()
        if most and most < request.answer_tokens and "max_tokens" not in request.options:
            self._answer_tokens = most
            return attrs.evolve(request, answer_tokens=most)
        if _has_pictures(request) and refusal.is_about_pictures() and not refusal.is_too_long():
            return self._give_up_pictures(request)
        return None

    def _give_up_pictures(self, request: Request) -> Request:
        self._takes_pictures = False
        self._listener.notice("The model takes no pictures, so it is told that they are left out.")
        return attrs.evolve(request, entries=_without_pictures(request.entries))

    def _delay_before_retry(self, error: Exception, refusal: Refusal, retries: int) -> float | None:
        """Return the seconds to wait before the request is made again, or None if it is not to be."""
        most = self._settings["max_retries"]
        if refusal.is_unreachable():
            most = most if self._has_answered else min(most, _RETRIES_WHEN_UNREACHABLE)
        elif refusal.is_too_long() or not (isinstance(error, StreamCut) or refusal.may_pass()):
            return None
        asked = refusal.seconds_to_wait() or 0.0
        if retries >= most or asked > _LONGEST_WAIT:
            return None
        # The chance keeps agents that failed together from coming back together.
        doubled: float = self._settings["retry_delay"] * 2 ** min(retries, 30) * random.uniform(1, 1.25)
        return max(asked, min(doubled, _LONGEST_WAIT))

    def _wait(self, seconds: float, error: Exception, refusal: Refusal) -> None:
        if isinstance(error, StreamCut):
            fault = "The model's answer broke off"
        elif refusal.status:
            fault = f"The model's server answered with HTTP {refusal.status}"
        else:
            fault = "The model's server did not answer"
        self._listener.notice(f"{fault}. Asking again in {seconds:.0f} s.")
        self._caller.cancel.wait(seconds)

    def _explained(self, error: Exception, refusal: Refusal, request: Request) -> ModelError:
        said = f"{error} ({error.__cause__})" if error.__cause__ and not refusal.status else str(error)
        said = self._secrets.redact(said or type(error).__name__)[:_LONGEST_ERROR].rstrip(".")
        if isinstance(error, ContextFull):
            return ContextFull(said, error.context_tokens)
        if refusal.is_too_long():
            return ContextFull(said, refusal.context_tokens())
        if refusal.is_about_reasoning() and any(entry.state for entry in request.entries):
            return ReasoningRefused(said)
        if isinstance(error, StreamCut):
            return ModelError(
                f"The answer of the model {self} broke off: {said}. Try again, or check the server's log."
            )
        if isinstance(error, ModelError):
            return ModelError(f"The model {self} failed: {said}.")
        if refusal.status:
            cure = _CURES.get(refusal.status, "Try again later, or check the server's log.")
            return ModelError(f"The model {self} answered with HTTP {refusal.status}: {said}. {cure}")
        return ModelError(
            f"The model {self} could not be asked: {said}. Check that its server is up, and the base URL."
        )


def _has_pictures(request: Request) -> bool:
    return any(entry.picture for entry in request.entries)


def _without_pictures(entries: Sequence[Entry]) -> list[Entry]:
    return [
        attrs.evolve(entry, text=f"{entry.text}\n{_NO_PICTURE}", picture=None) if entry.picture else entry
        for entry in entries
    ]


def _cancellable(work: Callable[[threading.Event], T], caller: Caller) -> T:
    """Do the work on a thread that can be left behind, since a silent server blocks the SDKs.

    The work is given an event, which is set once nobody waits for it.
    """
    result: Future[T] = Future()
    abandoned = threading.Event()

    def run() -> None:
        try:
            result.set_result(work(abandoned))
        except BaseException as error:
            result.set_exception(error)

    caller.check_cancelled()
    threading.Thread(target=run, daemon=True).start()
    try:
        while not wait([result], timeout=0.05).done:
            caller.check_cancelled()
        return result.result()
    finally:
        abandoned.set()
