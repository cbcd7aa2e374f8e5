"""The classes that users subclass and handle: an entity, a list of them, and a type whose properties can be jobs."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, SupportsIndex, TypeVar, overload

from scouthost import Effect, ParameterError, Task
from scouthost_entities.definition import Definition, Typed, declared_annotations, warn
from scouthost_entities.identifiers import IdentifierFile
from scouthost_entities.persisted import PersistedProperty
from scouthost_entities.properties import Dispatch, Property

if TYPE_CHECKING:
    from scouthost import Job

F = TypeVar("F", bound=Callable[..., Any])


class EntityList(list[Any], Typed):
    """Entities of one type that share their annotations. `SomeType.list([...])` makes one.

    It has the type's properties as methods, and its annotations as attributes. A member is None where a translation
    found nothing.
    """

    @overload
    def __getitem__(self, index: SupportsIndex) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        found = super().__getitem__(index)
        return self._definition.cls.list(found, **self.annotations) if isinstance(index, slice) else found

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in self._definition.defaults:
            # The members are made anew, since another list may hold them too.
            cls = self._definition.cls
            self[:] = [cls(member, **{name: value}) if isinstance(member, Entity) else member for member in self]

    def __reduce__(self) -> tuple[Any, ...]:
        # Its class is made along with the entity type, so no import can find it, but that type can.
        return self._definition.cls.list, ((),), vars(self), iter(self)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class Entity(str, Typed):
    """An identifier that knows its type. It compares, hashes and prints as its text.

    A subclass declares annotations as annotated class attributes: `organism: str = "Hsa"`.

    Attributes:
        format: An annotation that every type has: which kind of identifier this is, if that is known.
        formats: Column names that hold this type, besides its own name and those in its identifier files.
    """

    format: str | None = None  # type: ignore[assignment]
    formats: ClassVar[Sequence[str]] = ()

    def __init_subclass__(cls) -> None:
        parent = cls._definition
        for name in declared_annotations(cls):
            if name not in parent.defaults and name in _RESERVED:
                raise ParameterError(f"{cls.__name__} cannot have an annotation called {name}. Rename it.")
        if isinstance(cls.formats, str):
            cls.formats = (cls.formats,)
        cls._definition = Definition(cls, parent, type(f"{cls.__name__}List", (parent.list_type,), {}))
        cls._definition.list_type._definition = cls._definition

    def __new__(cls, identifier: str, /, **annotations: Any) -> Self:
        if not isinstance(identifier, str):
            raise ParameterError(
                f"A {cls.__name__} is made from text, not from {type(identifier).__name__}. "
                f"For several, call {cls.__name__}.list([...])."
            )
        entity = super().__new__(cls, identifier)
        inherited = vars(identifier) if isinstance(identifier, Entity) else {}
        vars(entity).update(cls._definition.annotations_from(annotations, inherited))
        return entity

    def make_array(self) -> EntityList:
        """Return a list of just this entity, on which an `array` property gives its whole result."""
        return self.list([self], **self.annotations)

    @classmethod
    def list(cls, identifiers: Iterable[str | None], /, **annotations: Any) -> EntityList:
        """Make a list of entities. Annotations that are not given come from the entities, which must agree on them."""
        if isinstance(identifiers, str):
            raise ParameterError(f"{cls.__name__}.list takes several identifiers. Write [{identifiers[:80]!r}].")
        members: EntityList = cls._definition.list_type(
            None if identifier is None else cls(identifier, **annotations) for identifier in identifiers
        )
        present = [vars(member) for member in members if member is not None]
        inherited = vars(identifiers) if isinstance(identifiers, EntityList) else {}
        shared = present[0] if present else cls._definition.annotations_from(annotations, inherited)
        for member_values in present:
            for name in shared:
                if member_values[name] != shared[name]:
                    raise ParameterError(
                        f"The members of a {cls.__name__} list differ in their {name}. "
                        f"Make one list for each, or set {name}=... for all."
                    )
        vars(members).update(shared)
        return members

    @classmethod
    def data_file(cls, path: str | os.PathLike[str]) -> Path:
        """Declare, at the top level of a module, a file that properties read, and return its absolute path.

        An edit to it then recomputes the persisted results and the jobs that use this type. The path is relative to
        the project; for an installed type, to the folder of its module.
        """
        return cls._definition.declare_file(path)

    @classmethod
    def add_identifiers(
        cls,
        path: str | os.PathLike[str],
        *,
        default: str | None = None,
        name: str | None = None,
        formats: Sequence[str] = (),
        **options: Any,
    ) -> None:
        """Add a table whose columns are formats of this type, for `to` to translate with.

        Args:
            path: As for `data_file`.
            default: The format that `to("default")` gives; otherwise the first column of the first file.
            name: The format that `to("name")` gives.
            formats: Names for the columns, in place of those in the header.
            options: How to read it: the file options of tsv_read, such as `sep` and `encoding`.
        """
        definition = cls._definition
        file = IdentifierFile.declared(definition.declare_file(path), formats, options)
        definition.identifiers = definition.identifiers.extended(file, default=default, name=name)

    # This comes last, since it hides the built-in `property` from the rest of the class body.
    @overload
    @classmethod
    def property(cls, dispatch: F, /) -> F: ...
    @overload
    @classmethod
    def property(cls, dispatch: Dispatch = "both", /, *, persist: bool = False) -> Callable[[F], F]: ...
    @classmethod
    def property(cls, dispatch: Any = "both", /, *, persist: bool = False) -> Any:
        """Make a function a method of this type's entities and lists. Its first parameter is the receiver.

        Args:
            dispatch: What the function receives: `single` one entity at a time; `array` a list; `multiple` a list of
                the members that still lack a result; `both` whichever it was called on.
            persist: Keep its results, until its code or anything that it read changes.
        """
        if callable(dispatch):
            return cls.property()(dispatch)

        def declare(function: F) -> F:
            kind = PersistedProperty if persist else Property
            _attach(cls._definition, kind(cls._definition, function, dispatch))
            return function

        return declare

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


_RESERVED = {
    *("annotations", "make_array", "list", "data_file", "add_identifiers", "property", "task", "job"),
    *("entity", "entities"),  # the inputs of an entity-backed task
}
Entity._definition = EntityList._definition = Definition(Entity, None, EntityList)


def _attach(definition: Definition, new: Property) -> None:
    if new.name in (*_RESERVED, "formats", *definition.defaults):
        raise ParameterError(f"{definition.name} already uses the name {new.name}. Rename the property.")
    if earlier := definition.own_properties.get(new.name):
        raise ParameterError(f"{new} is already defined at {earlier.place}. Rename or delete one of the two.")
    definition.own_properties[new.name] = new
    for holder in (definition.cls, definition.list_type):
        setattr(holder, new.name, new)


@Entity.property("both")
def to(receiver: Entity | EntityList, format: str) -> Entity | EntityList | None:
    """Translate to another format, or to `default` or `name`. What does not map becomes None, with a warning."""
    definition = receiver._definition
    members = [receiver] if isinstance(receiver, Entity) else receiver
    target, found = definition.identifiers.translate(members, receiver.format, format, warn)
    translated: EntityList = definition.cls.list(found, **receiver.annotations | {"format": target})
    return translated[0] if isinstance(receiver, Entity) else translated


class EntityWorkflow(Entity):
    """An entity type whose properties may be tasks, with cached and traceable jobs."""

    @overload
    @classmethod
    def task(cls, dispatch: Callable[..., Any], /) -> Task[..., Any]: ...
    @overload
    @classmethod
    def task(
        cls,
        dispatch: Dispatch = "single",
        /,
        *,
        name: str | None = None,
        effect: Effect | Callable[..., Effect] = "pure",
        version: str | None = None,
    ) -> Callable[[Callable[..., Any]], Task[..., Any]]: ...
    @classmethod
    def task(cls, dispatch: Any = "single", /, **options: Any) -> Any:
        """Make a function a task of the project's workflow, and a property that runs its job.

        The task's inputs are `entity` or `entities`, the type's annotations, and the function's other parameters.
        `name`, `effect` and `version` are those of `@task`.
        """
        from scouthost_entities.backed_tasks import TaskProperty

        if callable(dispatch):
            return cls.task()(dispatch)

        def declare(function: Callable[..., Any]) -> Task[..., Any]:
            backed = TaskProperty(cls._definition, function, dispatch, options)
            _attach(cls._definition, backed)
            return backed.task

        return declare

    def job(self, name: str, /, **inputs: Any) -> Job:
        """Return the job behind one of this entity's tasks, not yet run."""
        from scouthost_entities.backed_tasks import job_of

        return job_of(self, name, inputs)


EntityWorkflow._definition.list_type.job = EntityWorkflow.job
