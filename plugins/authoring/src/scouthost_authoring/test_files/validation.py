"""The static check of a test file. Only its syntax can fail it; the conventions are advice."""

import ast
from typing import Any

from scouthost import ParameterError, Resource
from scouthost_authoring.static import Findings, module_level
from scouthost_authoring.test_files.discovery import is_support, stray_warnings
from scouthost_authoring.test_files.names import PYTHON_TIER, to_file


def validate(resource: Resource) -> dict[str, Any]:
    findings = Findings()
    name, stem = resource.name, resource.name.rpartition("/")[2]
    tree = findings.parse(resource)
    if tree and not is_support(resource) and not any(map(_holds_tests, module_level(tree))):
        findings.warnings.append(
            f"{resource.shown} holds no test. Add a function test_<what>, or a unittest.TestCase with such a method."
        )
    if stem.startswith("test_"):
        findings.warnings.append(
            f"A test's name needs no test_ prefix: its promoted file gets one. With path_rename, call it "
            f"{name.removesuffix(stem)}{stem.removeprefix('test_')}."
        )
    if name.startswith(f"{PYTHON_TIER}/") and resource.location != "python":
        findings.warnings.append(
            "Only at the location python can a test import scout and the project's python_task files. Write it there."
        )
    if resource.location == "tmp":
        try:
            to_file(name, "project")
        except ParameterError as error:
            findings.warnings.append(f"It cannot be promoted under this name. {error}")
    findings.warnings += stray_warnings(resource, resource.file.parent.glob("*.py"))
    return findings.verdict()


def _holds_tests(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.ClassDef):
        is_collected = statement.name.startswith("Test") or bool(statement.bases)
        return is_collected and any(map(_holds_tests, statement.body))
    return isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef) and statement.name.startswith("test")
