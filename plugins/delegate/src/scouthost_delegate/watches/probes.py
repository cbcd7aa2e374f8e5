"""Running a probe in the sandbox, and reading what it prints. Whatever goes wrong here is `unknown`, never `failed`."""

import json
import math
from datetime import datetime
from decimal import Decimal
from typing import Any

from scouthost import AccessDenied, Capture, Host, Process, ScouthostError
from scouthost_delegate.commands.handle import prepare
from scouthost_delegate.signing import sign
from scouthost_delegate.values import TERMINAL
from scouthost_delegate.watches.record import Observation, Watch
from scouthost_delegate.watches.rules import unseen

_LONGEST_ANSWER = 16 * 1024
_STATES = ("pending", "running", "unknown", *TERMINAL)
_DETAILS = {"progress": dict, "attention": list, "evidence": list}


def may_probe(host: Host, command: str) -> bool:
    """Whether this caller could have registered the probe. Looking at a watch gives no right to run its command."""
    try:
        host.caller.grant.check("Delegate", "delegate_probe", {"probe_command": command})
    except AccessDenied:
        return False
    return True


def probe(host: Host, watch: Watch) -> Observation:
    if watch.signature != sign(host.root, *watch.signed_facts()):
        return unseen("This watch was made by another user or in another folder. Register it again.", for_good=True)
    try:
        _, confined = prepare(host, watch.probe_command or "")
        process = Process(
            confined.command,
            cwd=confined.cwd,
            env=confined.env,
            stdout=Capture(_LONGEST_ANSWER, 0),
            stderr=Capture(0, 2000),
        )
    except ScouthostError as error:
        return unseen("The probe could not be started.", str(error))
    try:
        finished = process.wait(watch.probe_timeout, cancel=host.caller.cancel)
    finally:
        warning = confined.final_warning()
    if finished.timed_out:
        seen = unseen(f"The probe took over {watch.probe_timeout:g} s.", process.stderr.text())
    elif finished.exit_status:
        seen = unseen(f"The probe exited with {finished.exit_status}.", process.stderr.text())
    elif process.stdout.dropped:
        seen = unseen(f"The probe printed over {_LONGEST_ANSWER} bytes.")
    else:
        seen = read_answer(process.stdout.data(), watch.job_id)
    return seen | ({"warning": warning} if warning else {})


def read_answer(printed: bytes, job_id: str) -> Observation:
    try:
        answer = json.loads(
            printed, parse_float=_exact, parse_int=_exact_integer, parse_constant=_exact, object_pairs_hook=_unique
        )
        # A record must stay readable, however deep the caller's stack is then.
        if _depth(answer) > 32:
            raise ValueError("it is nested over 32 deep")
    except (ValueError, ArithmeticError, RecursionError) as error:
        return unseen("The probe did not print one valid JSON object.", str(error))
    if fault := _fault(answer, job_id):
        return unseen(f"The probe's answer is malformed: {fault}.")
    return {key: answer[key] for key in ("observed_at", "state", *_DETAILS) if key in answer}


def _fault(answer: Any, job_id: str) -> str | None:
    if not isinstance(answer, dict):
        return "it must be a JSON object"
    if answer.get("job_id") != job_id:
        return f"job_id must be the string {json.dumps(job_id)}"
    if answer.get("state") not in _STATES:
        return f"state must be one of {', '.join(_STATES)}"
    try:
        datetime.fromisoformat(answer["observed_at"][:100])
    except (KeyError, TypeError, ValueError):
        return "observed_at must be an ISO time"
    for key, kind in _DETAILS.items():
        if not isinstance(answer.get(key, kind()), kind):
            return f"{key} must be {'an object' if kind is dict else 'a list'}"
    return None


def _exact(text: str) -> float:
    """Other readers hold JSON numbers as doubles, and would see another number than the probe wrote."""
    number = float(text)
    if not math.isfinite(number) or Decimal(repr(number)) != Decimal(text) or repr(number) == "-0.0":
        raise ValueError(f"a double cannot hold {text[:40]} exactly; print it as a string")
    return number


def _exact_integer(text: str) -> int:
    _exact(text)
    return int(text)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return found


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)
