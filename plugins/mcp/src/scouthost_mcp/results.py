"""From a job that has ended to a reply that every client passes on whole."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from scouthost import Access, Job, JobRecord, ParameterError, ScouthostError
from scouthost_mcp.nesting import RESULT_DEPTH, is_too_deep
from scouthost_mcp.pictures import MOST_BYTES_IN_A_REPLY, caption_of
from scouthost_mcp.replies import MOST_BYTES, Reply
from scouthost_mcp.text import sendable
from scouthost_pictures import is_picture, read_picture

_PREVIEWS = (10_000, 5_000, 2_500, 1_000, 0)
_MOST_PICTURES = 4
_LONGEST_WARNINGS, _LONGEST_ERROR = 2_000, 3_000
_LARGEST_PARSED = 4 << 20
_LONGEST_FIELD, _MOST_FIELDS = 100, 10
_ROOM_FOR_NAMES = " " * 700  # of the job, and of the file that holds its whole notes


class Stored(NamedTuple):
    """A job's result.

    Attributes:
        text: Its text, of which one character more than could be sent is enough. None sends its path or its picture.
        type: As `Job.result_type`.
        locate: Gives its file. That records a `read` job, so it is asked only when the file is needed.
    """

    text: str | None
    type: str
    locate: Callable[[], Path]


class Results:
    """Makes the replies of one server.

    Args:
        access: The policy for paths.
        can_read: Whether the client has the tool `read`, with which to get the rest of a long result.
    """

    def __init__(self, access: Access, can_read: bool) -> None:
        self._access = access
        self._can_read = can_read

    def of_job(self, job: Job, notes: Sequence[str], *, return_path: bool, pictures_key: str | None) -> Reply:
        """Return the reply for a job. `pictures_key` is the key under which its result lists files to show."""
        about = _about(job, notes, job.failure)
        if return_path:
            return self._finished(_as_path(about, job.path), job)
        stored = Stored(job.text(MOST_BYTES + 1), job.result_type, lambda: job.path)
        if pictures_key:
            about = self._with_pictures(about, json.loads(job.text() or "{}").get(pictures_key, []))
        return self._finished(self._with_result(about, stored), job)

    def of_record(self, record: JobRecord) -> Reply:
        """Return the reply for a job that has ended, and that this server did not run or has forgotten."""
        warnings = [sendable(warning) for warning in record.details.warnings]
        error = None
        if record.status != "done":
            cause = record.details.error and record.details.error.message
            error = sendable(cause or f"The job's status is {record.status}, so it has no result. Run it again.")
        about = Reply(error or "", {}, record.id, False, warnings, error)
        if error and (record.status != "error" or not record.path.is_file()):
            return _with_short_notes(about, record)
        self._access.check_read(record.path)  # a cloned repository may have brought a link in the result's place
        text = None
        if record.details.type != "bytes":
            with suppress(UnicodeDecodeError), record.path.open(encoding="utf-8", newline="") as file:
                text = file.read(MOST_BYTES + 1)
        reply = self._with_result(about, Stored(text, record.details.type, lambda: record.path))
        return _with_short_notes(reply, record)

    def of_error(self, message: str, job: Job | None = None, notes: Sequence[str] = ()) -> Reply:
        about = _about(job, notes, message)
        return self._finished(about._replace(text=sendable(message)), job)

    def of_picture(self, path: Path) -> Reply:
        name = sendable(self._access.relative(path))
        picture = read_picture(path, name, MOST_BYTES_IN_A_REPLY)
        caption = caption_of(picture, name)
        return Reply(caption, {"result": caption}, pictures=[picture])

    def _finished(self, reply: Reply, job: Job | None) -> Reply:
        record = None
        if job and job.is_recorded:  # making the reply may have recorded it
            reply = reply._replace(job=job.id)
            record = None if reply.fits() else job.record
        return _with_short_notes(reply, record)

    def _with_result(self, about: Reply, stored: Stored) -> Reply:
        if stored.text is None:
            return _as_file(about, stored.locate())
        if len(stored.text) <= MOST_BYTES:
            whole = _as_text(about, sendable(stored.text), stored.type)
            if _can_fit(whole):
                return whole
        path = stored.locate()
        fields = _short_fields(path) if stored.type == "json" else ""
        for characters in _PREVIEWS:
            cut = self._cut(about, stored.text[:characters], path, fields)
            if _can_fit(cut):
                break
        return cut

    def _cut(self, about: Reply, start: str, path: Path, fields: str) -> Reply:
        offset = len(start.encode(errors="surrogatepass"))
        rest = f"the rest is in {path}, from that byte on"
        if self._can_read:
            rest = f"for the rest, call read with path={path}, offset={offset}"
        text = sendable(f"{start}\n[cut after {offset:,} of {path.stat().st_size:,} bytes; {rest}]{fields}")
        return about._replace(text=text, facts={"result": text, "path": sendable(str(path)), "truncated": True})

    def _with_pictures(self, about: Reply, names: Sequence[str]) -> Reply:
        shown = names[:_MOST_PICTURES]
        pictures, warnings = [], list(about.warnings)
        for name in shown:
            try:
                # A command wrote these files, so one may be a link to what tools may not read.
                path = self._access.check_read(name)
                if path.is_file():
                    pictures.append(read_picture(path, name, MOST_BYTES_IN_A_REPLY // len(shown)))
            except (ScouthostError, OSError) as error:
                warnings.append(sendable(str(error)))
        if len(names) > len(shown):
            warnings.append(f"Only the first {len(shown)} pictures are shown. To see another, read it.")
        return about._replace(pictures=pictures, warnings=warnings)


def _about(job: Job | None, notes: Sequence[str], error: str | None) -> Reply:
    """Return a reply that has all but the result."""
    warnings = [sendable(warning) for warning in (*(job.warnings if job else ()), *notes)]
    return Reply("", {}, None, bool(job and job.replayed), warnings, error and sendable(error))


def _as_path(about: Reply, path: Path) -> Reply:
    text = sendable(str(path))
    return about._replace(text=text, facts={"result": text, "path": text})


def _as_file(about: Reply, path: Path) -> Reply:
    reply = _as_path(about, path)
    if not is_picture(path):
        return reply
    try:
        return reply._replace(pictures=[read_picture(path, "The result", MOST_BYTES_IN_A_REPLY)])
    except ParameterError as error:
        return reply._replace(warnings=[*reply.warnings, sendable(str(error))])


def _as_text(about: Reply, text: str, result_type: str) -> Reply:
    result: Any = text
    if result_type == "lines":
        result = text.split("\n")[:-1]
    elif result_type == "json" and is_too_deep(text, RESULT_DEPTH):
        note = f"The result is nested over {RESULT_DEPTH} deep, too deep for MCP, so it comes as JSON text."
        about = about._replace(warnings=[*about.warnings, note])
    elif result_type == "json":
        result = json.loads(text, parse_constant=str)  # JSON on the wire has no NaN or Infinity
    return about._replace(text=text, facts={"result": result})


def _short_fields(path: Path) -> str:
    """Return a line with the short values of a JSON object, so that a cut never hides a command's exit status."""
    if path.stat().st_size > _LARGEST_PARSED:
        return ""
    try:
        value = json.loads(path.read_text(encoding="utf-8", errors="replace"))
    except (ValueError, RecursionError):
        return ""
    if not isinstance(value, dict):
        return ""
    fields = []
    for key, inner in value.items():
        if not isinstance(inner, dict | list) and len(field := json.dumps({key: inner})[1:-1]) <= _LONGEST_FIELD:
            fields.append(field)
    return f"\n[among its fields: {', '.join(fields[:_MOST_FIELDS])}]" if fields else ""


def _can_fit(reply: Reply) -> bool:
    """Return whether a reply will fit, once it names its job and any long notes have been shortened."""
    return _with_short_notes(reply._replace(job=_ROOM_FOR_NAMES), None).fits()


def _with_short_notes(reply: Reply, record: JobRecord | None) -> Reply:
    """Return the reply as it is if it fits, and otherwise with its error and its warnings shortened."""
    if not (reply.error or reply.warnings) or reply.fits():
        return reply
    marker = f" [cut; whole in {sendable(str(record.path))}.info]" if record else " [cut]"
    if sum(map(len, reply.warnings)) > _LONGEST_WARNINGS:
        reply = reply._replace(warnings=[" ".join(reply.warnings)[:_LONGEST_WARNINGS] + marker])
    if reply.error and len(reply.error) > _LONGEST_ERROR and not reply.fits():
        # An error names its cause first and its cure last.
        error = f"{reply.error[: _LONGEST_ERROR // 2]}{marker} {reply.error[-_LONGEST_ERROR // 2 :]}"
        reply = reply._replace(error=error, text=reply.text if reply.facts else error)
    return reply
