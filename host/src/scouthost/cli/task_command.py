"""A task as a command. Its options only gather text: the host's one input check gives it meaning."""

from __future__ import annotations

import json
import sys
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from scouthost.base.errors import ParameterError, TaskError
from scouthost.cli.output import print_json, print_result, print_table, print_text, prints_diverted
from scouthost.cli.session import Session, host_options, session_option
from scouthost.jobs.ids import DEFAULT_NAME
from scouthost.jobs.job import Job
from scouthost.tasks.info import TaskInfo, plain_default
from scouthost.tasks.path_values import holds_path
from scouthost.tasks.signature import Input

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# What `--flag` and `--no-flag` leave among an option's texts. No argument can hold a NUL, so nobody types these.
_SWITCHED_ON, _SWITCHED_OFF = "\0on", "\0off"


def run_options(taken: Collection[str] = ()) -> list[click.Parameter]:
    """Return the host's options for running a task, but for those whose names a task's inputs have taken."""
    options = [
        session_option("--json", is_flag=True, help="Print the result as one JSON value."),
        session_option("--inputs", metavar="JSON", help="Inputs as one JSON object; - reads it from stdin."),
        session_option("--return-path", "--return_path", is_flag=True, help="Print the path of the result instead."),
        session_option("--clean", is_flag=True, help="Compute the job again, and replay the new result from then on."),
        session_option("--exec", is_flag=True, help="Run it without reading or writing its cached result."),
        session_option("--jobname", metavar="NAME", help="Record the job under this name, not Default."),
        session_option("--dry-run", "--dry_run", is_flag=True, help="Show what would replay, what would run, and why."),
        session_option("--jobs", type=click.IntRange(min=1), metavar="N", help="Compute up to N jobs at once."),
        session_option("--executor", metavar="NAME", help="Compute the jobs with this executor."),
        session_option("--keep-going", "--keep_going", is_flag=True, help="After a failure, compute all that can be."),
        session_option("--detach", is_flag=True, help="Start the job in the background, and print its path."),
        session_option("--nocolor", is_flag=True, hidden=True),  # Ruby Scout's scripts pass it
        *host_options(),
    ]
    return [option for option in options if option.name not in taken]


class TaskCommand(click.Command):
    def __init__(self, name: str, workflow: str, task: TaskInfo) -> None:
        self._workflow = workflow
        self._task = task
        self._options: dict[str, click.Option] = {}
        self._negations: dict[str, click.Option] = {}
        for index, (input_name, declared) in enumerate(task.inputs.items()):
            # An option goes by its number, since click would fold the case of an input's own name.
            self._options[input_name] = _input_option(f"input_{index}", declared)
            if declared.type.label == "boolean" and f"no_{input_name}" not in task.inputs:
                names = [*_spellings(f"no_{input_name}"), f"not_input_{index}"]
                self._negations[input_name] = click.Option(names, is_flag=True, hidden=True)
        self._host_options = run_options(taken=task.inputs)
        super().__init__(name, params=[*self._options.values(), *self._negations.values(), *self._host_options])

    def get_short_help_str(self, limit: int = 45) -> str:
        self.help = self._task.summary
        return super().get_short_help_str(limit)

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.help = self._task.description
        super().format_help_text(ctx, formatter)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if inputs := self._task.describe_inputs():
            with formatter.section("Inputs"):
                formatter.write_dl([_help_row(declared) for declared in inputs])
        with formatter.section("Options"):
            formatter.write_dl([row for option in self._host_options if (row := option.get_help_record(ctx))])

    def invoke(self, ctx: click.Context) -> None:
        session = Session.of(ctx)
        options = session.options
        inputs = self._gather(ctx.params, options.get("inputs"))
        with prints_diverted():
            job = session.host().job(self._workflow, self._task.name, **inputs)
        if "jobname" in options:
            job = job.named(options["jobname"])
        if "dry_run" in options:
            _print_plan(job, options)
        elif "detach" in options:
            self._detach(session, inputs)
        else:
            _run(job, options)

    def _detach(self, session: Session, inputs: Mapping[str, Any]) -> None:
        from scouthost.jobs.detach import Detached, detach

        host, options = session.host(), session.options
        name = options.get("jobname", DEFAULT_NAME)
        with prints_diverted():
            id = detach(host, Detached(self._workflow, self._task.name, inputs, name, _run_keywords(options)))
        _print_path(host.jobs.location(id), options)

    def _gather(self, parsed: Mapping[str, Any], as_json: str | None) -> dict[str, Any]:
        """Return the inputs of `--inputs`, with those of the task's own options over them."""
        given: dict[str, list[str]] = {}
        from_stdin = []
        for name, option in self._options.items():
            texts = list(parsed[str(option.name)])
            if parsed.get(f"not_{option.name}"):
                texts.append(_SWITCHED_OFF)
            if texts:
                given[name] = texts
            if texts == ["-"] and not holds_path(self._task.inputs[name].type):
                from_stdin.append(name)
        if len(from_stdin) + (as_json == "-") > 1:
            raise ParameterError("Only one input can be read from stdin. Give the others in --inputs, or as options.")
        inputs = {}
        if as_json is not None:
            inputs = _parse_inputs(_stdin() if as_json == "-" else as_json)
        for name, texts in given.items():
            inputs[name] = _value(self._task.inputs[name], texts, name in from_stdin)
        return inputs


def _run_keywords(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "clean": "clean" in options,
        "cache": "exec" not in options,
        "jobs": options.get("jobs"),
        "executor": options.get("executor"),
        "keep_going": "keep_going" in options,
    }


def _run(job: Job, options: Mapping[str, Any]) -> None:
    with prints_diverted():
        job.execute(**_run_keywords(options))
    if "return_path" in options:
        _print_path(str(job.path), options)
    else:
        print_result(job, as_json="json" in options)
    if job.failure is not None:
        raise TaskError(job.failure)


def _print_path(path: str, options: Mapping[str, Any]) -> None:
    show = print_json if "json" in options else print_text
    show(path)


def _print_plan(job: Job, options: Mapping[str, Any]) -> None:
    with prints_diverted():
        plan = job.plan(clean="clean" in options or "exec" in options)
    if "json" in options:
        print_json([planned._asdict() for planned in plan])
    else:
        print_table(("run" if planned.runs else "replay", planned.id, planned.reason) for planned in plan)


def _value(declared: Input, texts: Sequence[str], from_stdin: bool) -> Any:
    """Return the value that an option's texts stand for, as a Python caller might have given it."""
    label = declared.type.label
    if label.startswith("list["):
        if from_stdin:
            text = _stdin().removeprefix("\ufeff")
            if text.lstrip().startswith("["):
                return text
            texts = [line.removesuffix("\r") for line in text.split("\n") if line]
        elif len(texts) == 1 and isinstance(_json_or_text(texts[0]), list):
            return texts[0]
        return list(map(_json_or_text, texts)) if label == "list[json]" else list(texts)

    if len(texts) > 1:
        raise ParameterError(f"--{declared.name} was given {len(texts)} times. Give it once.")
    text = _stdin() if from_stdin else texts[0]
    if label == "string":  # which may be a file's content, and must stay as it is
        return text
    if text in (_SWITCHED_ON, _SWITCHED_OFF):
        return text == _SWITCHED_ON
    text = text.removeprefix("\ufeff")
    return _json_or_text(text) if label == "json" else text


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text


def _stdin() -> str:
    return sys.stdin.buffer.read().decode(errors="surrogateescape")


def _parse_inputs(text: str) -> dict[str, Any]:
    form = """Give one object, such as '{"name": "value"}'."""
    try:
        inputs = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise ParameterError(f"--inputs is not valid JSON: {error}. {form}") from None
    if not isinstance(inputs, dict):
        raise ParameterError(f"--inputs is JSON, but not an object. {form}")
    return inputs


def _spellings(name: str) -> list[str]:
    return list(dict.fromkeys([f"--{name.replace('_', '-')}", f"--{name}"]))


def _input_option(key: str, declared: Input) -> click.Option:
    def complete(_context: click.Context, _option: click.Parameter, start: str) -> list[CompletionItem]:
        from click.shell_completion import CompletionItem

        if holds_path(declared.type):
            return [CompletionItem(start, type="file")]
        return [CompletionItem(choice) for choice in declared.type.schema().get("enum", ()) if choice.startswith(start)]

    # A boolean may stand alone or take a value.
    bare: dict[str, Any] = {"is_flag": False, "flag_value": _SWITCHED_ON} if declared.type.label == "boolean" else {}
    return click.Option([*_spellings(declared.name), key], multiple=True, shell_complete=complete, **bare)


def _help_row(declared: Input) -> tuple[str, str]:
    flag, label = _spellings(declared.name)[0], declared.type.label
    if label == "boolean":
        usage = f"{flag} / --no-{flag.removeprefix('--')}"
    elif choices := declared.type.schema().get("enum"):
        usage = f"{flag} {'|'.join(choices)}"
    else:
        usage = f"{flag} {label.upper()}"

    notes = []
    if declared.required:
        notes.append("required")
    elif (default := plain_default(declared)) is not None:
        notes.append(f"default: {json.dumps(default, ensure_ascii=False)}")
    if label.startswith("list["):
        notes.append("repeat it, or give a JSON array")
    return usage, f"{declared.description}  [{'; '.join(notes)}]".strip() if notes else declared.description
