"""Run one test file, and report each step as a line of JSON: `scout_test.py DESCRIPTOR FILE [FOLDER ...]`.

With folders, it is a python_task's test: it imports from them, in an interpreter that may lack pytest. Without, it
imports the project's code through scouthost.
"""

from __future__ import annotations

import importlib.util
import json
import os
import sys
import traceback
import unittest
from typing import Any

_MESSAGE_CHARACTERS = 2000


class Reporter:
    """Each line is flushed, so that what came before a crash or a timeout is known."""

    def __init__(self, descriptor: int, file: str) -> None:
        os.set_inheritable(descriptor, False)
        self.file = os.path.abspath(file)
        self._stream = os.fdopen(descriptor, "w", buffering=1)

    def send(self, event: str, **facts: Any) -> None:
        self._stream.write(json.dumps({"event": event, **facts}) + "\n")

    def fault(self, event: str, test: str | None, cause: BaseException | str, line: int | None = None) -> None:
        """Report a failure; an exception's, at the last line of the test file that it passed through."""
        if isinstance(cause, BaseException):
            places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(cause.__traceback__)]
            if isinstance(cause, SyntaxError):
                places.append((cause.filename or "", cause.lineno))
            line = next((number for file, number in reversed(places) if os.path.abspath(file) == self.file), line)
            cause = "".join(traceback.format_exception_only(type(cause), cause))
        self.send(event, test=test, line=line, message=cause.strip()[:_MESSAGE_CHARACTERS])


def run_pytest(reporter: Reporter, folders: list[str]) -> int:
    import pytest

    class Plugin:
        def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> None:
            if early_config.pluginmanager.hasplugin("xdist"):
                args.insert(args.index("--"), "-n0")  # the project may ask for workers, whose tests we would not see
            # Up to here pytest may cache its plugins, which is slow to do without. The project gets no __pycache__.
            sys.dont_write_bytecode, os.environ["PYTHONDONTWRITEBYTECODE"] = True, "1"

        def pytest_runtest_logstart(self, nodeid: str) -> None:
            reporter.send("start", test=nodeid.partition("::")[2])

        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_runtest_makereport(self, item: Any, call: Any) -> Any:
            report = (yield).get_result()
            test = item.nodeid.partition("::")[2]
            if report.failed:
                is_raised = call.excinfo and not call.excinfo.errisinstance(pytest.FixtureLookupError)
                cause = (
                    call.excinfo.value if is_raised else getattr(report.longrepr, "errorstring", report.longreprtext)
                )
                reporter.fault("failed" if call.when == "call" else "error", test, cause, (item.location[1] or 0) + 1)
            elif report.skipped or call.when == "call":
                reporter.send(report.outcome, test=test)

        def pytest_exception_interact(self, call: Any) -> None:
            if call.when == "collect":
                error = call.excinfo.value
                is_wrapped = isinstance(error, pytest.Collector.CollectError) and error.__cause__
                reporter.fault("load_error", None, error.__cause__ if is_wrapped else error)

    class ProjectLoader:
        """Loads the project before the first test, through scouthost's own pytest plugin."""

        faults: list[str] | None = None

        @pytest.fixture(autouse=True)
        def _loaded_project(self, project_host: Any) -> None:
            if self.faults is None:
                code = project_host.project.load()
                self.faults = code.faults
                reporter.send("project", faults=code.faults, has_workflow="workflow" in code.modules)

    sys.path[:0] = folders
    plugins, options = ([Plugin()], []) if folders else ([Plugin(), ProjectLoader()], ["-p", "scouthost"])
    # importlib mode copes with a dot in a file's name, and with a test that is named like an installed module.
    fixed = ["-q", "--tb=short", "--color=no", "--import-mode=importlib", "-p", "no:cacheprovider"]
    return int(pytest.main([*fixed, *options, "--", os.path.relpath(reporter.file)], plugins))


def run_unittest(reporter: Reporter, folders: list[str]) -> int:
    class Result(unittest.TextTestResult):
        def startTest(self, test: Any) -> None:  # noqa: N802
            super().startTest(test)
            reporter.send("start", test=name_of(test))

        def addSuccess(self, test: Any) -> None:  # noqa: N802
            super().addSuccess(test)
            reporter.send("passed", test=name_of(test))

        def addSkip(self, test: Any, reason: str) -> None:  # noqa: N802
            super().addSkip(test, reason)
            reporter.send("skipped", test=name_of(test))

        def addFailure(self, test: Any, err: Any) -> None:  # noqa: N802
            super().addFailure(test, err)
            reporter.fault("failed", name_of(test), err[1].with_traceback(err[2]))

        def addError(self, test: Any, err: Any) -> None:  # noqa: N802
            super().addError(test, err)
            reporter.fault("failed", name_of(test), err[1].with_traceback(err[2]))

        def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:  # noqa: N802
            super().addSubTest(test, subtest, err)
            if err:
                reporter.fault("failed", name_of(test), err[1].with_traceback(err[2]))

    def name_of(test: Any) -> str:
        return str(test.id()).partition(".")[2].replace(".", "::")

    sys.path[:0] = folders
    name = os.path.splitext(os.path.basename(reporter.file))[0].replace(".", "_")
    module = sys.modules[name] = type(sys)(name)
    module.__file__ = reporter.file
    try:
        with open(reporter.file, "rb") as source:
            exec(compile(source.read(), reporter.file, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        reporter.fault("load_error", None, error)
        return 2
    if plain := [key for key, value in vars(module).items() if key.startswith("test") and hasattr(value, "__code__")]:
        cure = f"Install pytest for {sys.executable}, or write it as a method of a unittest.TestCase."
        reporter.fault("load_error", None, f"unittest cannot run the function {plain[0]}. {cure}")
        return 2
    runner = unittest.TextTestRunner(resultclass=Result)  # type: ignore[arg-type]
    result = runner.run(unittest.defaultTestLoader.loadTestsFromModule(module))
    if not result.wasSuccessful():
        return 1
    return 0 if result.testsRun else 5  # pytest's status for finding no test


def main(descriptor: str, file: str, *folders: str) -> int:
    reporter = Reporter(int(descriptor), file)
    has_pytest = importlib.util.find_spec("pytest") is not None
    reporter.send("runner", name="pytest" if has_pytest else "unittest")
    status = (run_pytest if has_pytest else run_unittest)(reporter, list(folders))
    reporter.send("end")
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
