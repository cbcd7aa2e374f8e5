"""Calling a model: cancellation, cut streams, and errors that are safe to keep."""

import threading
from concurrent.futures import Future, wait

from scouthost import Caller, Cancelled
from scouthost_agent.endpoints import Endpoint
from scouthost_agent.listener import Listener
from scouthost_agent.providers.api import Completion, ModelError, Request, StreamCut
from scouthost_agent.secrets import Secrets

_LONGEST_ERROR = 1000
_CURES = {
    400: "Check the chat's options, and whether it still fits the model's context.",
    401: "Check the key.",
    403: "Check what the key is allowed to use.",
    404: "Check the model's name and the base URL.",
    429: "Try again later, or check the account's quota.",
}


def call_model(
    endpoint: Endpoint, request: Request, caller: Caller, listener: Listener, secrets: Secrets
) -> Completion:
    retries_left = request.retries
    while True:
        try:
            return _cancellable(endpoint, request, caller, listener)
        except Exception as error:
            # The SDKs retry a refused request, but not an answer that has begun.
            if not (isinstance(error, StreamCut) and retries_left):
                # The cause is dropped: a job's record keeps the traceback, and a server may quote the key.
                raise ModelError(_explain(endpoint, error, secrets)) from None
        retries_left -= 1
        listener.notice("The model's answer broke off. Asking again.")


def _cancellable(endpoint: Endpoint, request: Request, caller: Caller, listener: Listener) -> Completion:
    """Make the request on a thread that can be left behind, since a silent server blocks the SDKs."""
    answer: Future[Completion] = Future()
    abandoned = threading.Event()

    def on_text(piece: str) -> None:
        if abandoned.is_set():
            raise Cancelled
        listener.text(piece)

    def complete() -> None:
        try:
            answer.set_result(endpoint.provider.complete(request, on_text))
        except BaseException as error:
            answer.set_exception(error)

    caller.check_cancelled()
    threading.Thread(target=complete, daemon=True).start()
    try:
        while not wait([answer], timeout=0.05).done:
            caller.check_cancelled()
        return answer.result()
    finally:
        abandoned.set()


def _explain(endpoint: Endpoint, error: Exception, secrets: Secrets) -> str:
    status = getattr(error, "status_code", None)
    said = f"{error} ({error.__cause__})" if error.__cause__ and not status else str(error)
    said = secrets.redact(said or type(error).__name__)[:_LONGEST_ERROR].rstrip(".")
    if isinstance(error, StreamCut):
        return f"The answer of the model {endpoint} broke off: {said}. Try again, or check the server's log."
    if isinstance(error, ModelError):
        return f"The model {endpoint} failed: {said}."
    if isinstance(status, int):
        cure = _CURES.get(status, "Try again later, or check the server's log.")
        return f"The model {endpoint} answered with HTTP {status}: {said}. {cure}"
    return f"The model {endpoint} could not be asked: {said}. Check that its server is up, and the base URL."
