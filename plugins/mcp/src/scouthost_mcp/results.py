"""A job's outcome as an MCP result: text for a model to read, and the same facts as structured content."""

import json
from collections.abc import Sequence
from typing import Any

from mcp import types

from scouthost import Job
from scouthost_mcp.nesting import RESULT_DEPTH, is_too_deep
from scouthost_mcp.text import sendable

LARGE = 60_000
PREVIEW = 10_000


def job_result(job: Job, return_path: bool, notes: Sequence[str]) -> types.CallToolResult:
    text = None if return_path else job.text(LARGE + 1)
    facts: dict[str, Any]
    if text is None:
        text = sendable(str(job.path))
        facts = {"result": text, "path": text}
    elif len(text) > LARGE:
        path = job.path
        marker = f"[cut: the whole result is {path.stat().st_size:,} bytes, in {path}; read or search that file]"
        text = sendable(f"{text[:PREVIEW]}\n{marker}")
        facts = {"result": text, "path": sendable(str(path)), "truncated": True}
    elif job.result_type == "json" and is_too_deep(text, RESULT_DEPTH):
        text = sendable(text)
        facts = {"result": text}
        notes = [*notes, f"The result is nested over {RESULT_DEPTH} deep, too deep for MCP, so it comes as JSON text."]
    else:
        text = sendable(text)
        facts = {"result": _structured(text, job.result_type)}
    return _result(text, facts, job, notes, job.failure)


def error_result(message: str, job: Job | None, notes: Sequence[str] = ()) -> types.CallToolResult:
    return _result(sendable(message), {}, job, notes, message)


def _result(
    text: str, facts: dict[str, Any], job: Job | None, notes: Sequence[str], error: str | None
) -> types.CallToolResult:
    recorded = job.id if job and job.is_recorded else None
    replayed = bool(job and job.replayed)
    warnings = [sendable(each) for each in (*(job.warnings if job else ()), *notes)]
    footer = []
    if error and facts:  # without a result, the error is the first block
        footer.append(f"failed: {sendable(error)}")
    if recorded:
        footer.append(f"job: {recorded} (replayed)" if replayed else f"job: {recorded}")
    footer += [f"warning: {each}" for each in warnings]
    facts |= {"job": recorded, "replayed": replayed, "warnings": warnings}
    if error:
        facts["error"] = sendable(error)
    blocks = [text, "\n".join(footer)] if footer else [text]
    content: list[types.ContentBlock] = [types.TextContent(text=block) for block in blocks]
    return types.CallToolResult(content=content, structured_content=facts, is_error=error is not None)


def _structured(text: str, result_type: str) -> Any:
    if result_type == "json":
        return json.loads(text, parse_constant=str)  # JSON on the wire has no NaN or Infinity
    return text.split("\n")[:-1] if result_type == "lines" else text
