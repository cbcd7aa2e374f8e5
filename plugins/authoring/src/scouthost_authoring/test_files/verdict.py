"""From what a test process reported, and how it ended, to its verdict."""

from collections import Counter
from typing import Any

_MOST_FAILURES = 50
_OUTCOMES = ("passed", "skipped", "error", "failed")  # a test with several is counted under the last
_FAULTS = ("load_error", "error", "failed")


class Run:
    """One test file's run.

    Args:
        events: The lines of its report, as standalone/scout_test.py writes them.
        exit_status: Negative for a signal.
        exceeded: The timeout, if it ran into that.
    """

    def __init__(self, events: list[dict[str, Any]], exit_status: int, exceeded: int | None) -> None:
        self._events = events
        self._exit_status = exit_status
        self._exceeded = exceeded
        self._last = {event["event"]: event for event in events}
        self._project_faults: list[str] = self._last.get("project", {}).get("faults", [])
        self._broken_workflow = [fault for fault in self._project_faults if fault.startswith("workflow.py:")]
        outcomes = {event["test"]: kind for kind in _OUTCOMES for event in events if event["event"] == kind}
        self._counts = Counter(outcomes.values())
        self.loaded_workflow: bool = self._last.get("project", {}).get("has_workflow", False)

    def verdict(self) -> dict[str, Any]:
        exit_class = self._exit_class()
        ran = exit_class in ("clean_pass", "assertion_failure")
        counts = {outcome: self._counts[outcome] for outcome in _OUTCOMES}
        return {
            "exit_class": exit_class,
            "exit_status": self._exit_status,
            "passed": exit_class == "clean_pass",
            "ran": ran,
            "ok": ran,
            "timed_out": exit_class == "timeout",
            "runner": self._last.get("runner", {}).get("name"),
            "tests": sum(counts.values()),
            "counts": counts,
            "summary": ", ".join(f"{count} {outcome}" for outcome, count in counts.items() if count) or "no tests ran",
            "failures": [] if exit_class == "clean_pass" else self._failures()[:_MOST_FAILURES],
        }

    def warnings(self, name: str) -> list[str]:
        found = [f"Not loaded: {fault}" for fault in self._project_faults]
        if self._counts and self._counts.keys() == {"skipped"}:
            found.append(f"Every test in {name} was skipped, so its pass shows nothing.")
        return found

    def _exit_class(self) -> str:
        if self._exceeded:
            return "timeout"
        if self._broken_workflow or "load_error" in self._last or not ("start" in self._last or self._counts):
            return "load_error"
        # Without its last line the process ended early, as by os._exit(0), and the status proves nothing.
        is_clean = self._exit_status == 0 and "end" in self._last and not self._last.keys() & _FAULTS
        return "clean_pass" if is_clean else "assertion_failure"

    def _failures(self) -> list[dict[str, Any]]:
        reported = [event for event in self._events if event["event"] in _FAULTS]
        failures = [_failure(None, None, fault) for fault in self._broken_workflow]
        failures += [_failure(event["test"], event["line"], event["message"]) for event in reported]
        running = self._last.get("start", {}).get("test")
        if self._exceeded:
            message = f"It was stopped after {self._exceeded} s. Make it faster, or raise timeout_seconds."
        elif "end" not in self._last:
            how = f"by signal {-self._exit_status}" if self._exit_status < 0 else f"with status {self._exit_status}"
            message = f"The process ended early, {how}. See stderr."
        elif failures:
            return failures
        elif self._exit_status == 5:
            message = "No test was found. Add a function test_<what>, or a unittest.TestCase with such a method."
        else:
            running, message = None, f"The runner ended with status {self._exit_status}. See stdout and stderr."
        return [_failure(running, None, message), *failures]


def _failure(test: str | None, line: int | None, message: str) -> dict[str, Any]:
    return {"test": test, "line": line, "message": message}
