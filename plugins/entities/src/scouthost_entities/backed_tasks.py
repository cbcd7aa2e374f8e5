"""Entity-backed tasks: one function that is both a task and a property which runs that task's job."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, get_type_hints

from scouthost import Context, Job, ParameterError, TaskError, suggest, task
from scouthost_entities.definition import Definition
from scouthost_entities.properties import Property

_RECEIVERS: dict[str, dict[str, Any]] = {
    "single": {"entity": str},
    "array": {"entities": list[str]},
    "multiple": {"entities": list[str]},
    "both": {"entity": str | None, "entities": list[str] | None},
}


class TaskProperty(Property):
    """A property whose value is the result of a job."""

    owner: Definition

    def __init__(
        self, owner: Definition, function: Callable[..., Any], dispatch: str, options: Mapping[str, Any]
    ) -> None:
        super().__init__(owner, function, dispatch)
        if owner.code is None:
            raise ParameterError(f"{self} cannot be a task outside a project's code. Use property(persist=True).")
        self.code = owner.code
        self.task = task(**options)(_TaskFunction(self))
        self.task_name = self.task.name

    def bind(self, args: Any, kwargs: Mapping[str, Any]) -> inspect.BoundArguments:
        """Take any inputs by name, and leave it to the job to check them.

        They include the inputs of its dependencies, and leave out the dependencies themselves.
        """
        if args:
            raise ParameterError(f"{self} is a task, so it takes its inputs by name: {self.name}(<input>=...).")
        return inspect.signature(lambda **inputs: None).bind(**kwargs)

    def compute(self, receiver: Any, arguments: inspect.BoundArguments) -> Any:
        job = self.job(receiver, arguments.kwargs)
        result = job.run()
        # The caller sees only the value, so what the job had to say is passed on.
        if context := Context.current():
            for message in job.warnings:
                context.warn(message)
        if job.failure:
            raise TaskError(f"{self} failed: {job.failure}")
        return result

    def job(self, receiver: Any, inputs: Mapping[str, Any]) -> Job:
        if inputs.keys() & _RECEIVERS["both"].keys():
            raise ParameterError(
                f"{self} takes its identifiers from what it is called on. Leave them out of its inputs."
            )
        if isinstance(receiver, str) and "entity" not in _RECEIVERS[self.dispatch]:
            receiver = self.owner.cls(receiver).make_array()
        elif not isinstance(receiver, str) and self.dispatch == "single":
            raise ParameterError(f"{self} has one job for each entity. Ask each member for its job.")
        given = {"entity": str(receiver)} if isinstance(receiver, str) else {"entities": list(receiver)}
        annotations = {name: receiver.annotations[name] for name in self.owner.defaults}
        host = self.owner.host() or self.code.host
        workflow = self.code.name if self.code.root == host.root else str(self.code.root)
        return host.job(workflow, self.task.name, **{**annotations, **inputs, **given})


def job_of(receiver: Any, name: str, inputs: Mapping[str, Any]) -> Job:
    definition: Definition = receiver._definition
    tasks = {name: declared for name, declared in definition.properties.items() if isinstance(declared, TaskProperty)}
    if name not in tasks:
        raise ParameterError(f"{definition.name} has no task {name[:200]}. {suggest(name, tasks)}")
    return tasks[name].job(receiver, inputs)


class _TaskFunction:
    """The author's function, with inputs for the identifier and the annotations in place of its first parameter."""

    def __init__(self, property: TaskProperty) -> None:
        self._property = property
        self.__wrapped__ = property.function
        self.__name__ = property.name
        self.__doc__ = property.function.__doc__

    @cached_property
    def __signature__(self) -> inspect.Signature:
        owner, keyword = self._property.owner, inspect.Parameter.KEYWORD_ONLY
        written = inspect.signature(self.__wrapped__, eval_str=True)
        own = list(written.parameters.values())[1:]
        types = get_type_hints(owner.cls, include_extras=True)
        receivers = _RECEIVERS[self._property.dispatch]
        if taken := [parameter.name for parameter in own if parameter.name in (*receivers, *owner.defaults)]:
            raise ParameterError(f"the parameter {taken[0]} repeats an input that the entity gives; remove it")
        parameters = [inspect.Parameter(name, keyword, annotation=kind) for name, kind in receivers.items()]
        for name, default in owner.defaults.items():
            parameters.append(inspect.Parameter(name, keyword, annotation=types[name], default=default))
        for parameter in own:
            is_positional = parameter.kind is parameter.POSITIONAL_OR_KEYWORD
            parameters.append(parameter.replace(kind=keyword) if is_positional else parameter)
        return written.replace(parameters=parameters)

    def __call__(self, /, entity: str | None = None, entities: list[str] | None = None, **inputs: Any) -> Any:
        owner = self._property.owner
        annotations = {name: inputs.pop(name) for name in owner.defaults if name in inputs}
        return self.__wrapped__(make_receiver(owner, entity, entities, annotations), **inputs)


def make_receiver(
    definition: Definition, entity: str | None, entities: list[str] | None, annotations: Mapping[str, Any]
) -> Any:
    """Return an entity or a list, from the inputs of a task."""
    if entity is not None and entities is None:
        return definition.cls(entity, **annotations)
    if entities is not None and entity is None:
        return definition.cls.list(entities, **annotations)
    raise ParameterError("Give either entity, for one identifier, or entities, for a list of them.")
