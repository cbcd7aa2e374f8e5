"""Task contracts and outcomes. The host checks their fields and types at every door, and derives their JSON Schema."""

import json
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias, TypeVar

import attrs

from scouthost_delegate.errors import BadShape, BadValue
from scouthost_delegate.manifest import Manifest

T = TypeVar("T")
if TYPE_CHECKING:
    Omittable: TypeAlias = T | None
else:
    # A field that may be left out, but not given as null: the host must not see it as optional.
    Omittable = Annotated[T, "omittable"]

_SAFE_INTEGER = 2**53 - 1


@attrs.frozen(kw_only=True)
class Artifact:
    path: str
    dependencies: Omittable[list[str]] = None


@attrs.frozen(kw_only=True)
class Delivery:
    """Which files a consumer needs. `consumer_root` and `mode` only describe it."""

    workspace: str
    consumer_root: Omittable[str] = None
    mode: Omittable[str] = None
    files: list[Artifact]

    def manifest(self, where: str) -> Manifest:
        return Manifest.checked(
            [(f"{where}.files[{index}].path", each.path) for index, each in enumerate(self.files)],
            [
                (f"{where}.files[{index}].dependencies", each.path, each.dependencies)
                for index, each in enumerate(self.files)
                if each.dependencies is not None
            ],
        )


@attrs.frozen(kw_only=True)
class Objective:
    components: list[str]
    direction: Literal["maximize", "minimize"]
    target: Omittable[str] = None
    work_limit: int


@attrs.frozen(kw_only=True)
class BoundaryCase:
    description: str
    command: Omittable[str] = None


@attrs.frozen(kw_only=True)
class TaskContract:
    """A parent's brief. It is shown to the child, and grants and runs nothing."""

    rules: Omittable[list[str]] = None
    hard_bounds: Omittable[list[str]] = None
    targets: Omittable[list[str]] = None
    references: Omittable[list[str]] = None
    assumptions: Omittable[list[str]] = None
    output_meanings: Omittable[dict[str, str]] = None
    objective: Omittable[Objective] = None
    delivery: Omittable[Delivery] = None
    integration_owner: Omittable[str] = None
    activation_owner: Omittable[str] = None
    boundary_case: Omittable[BoundaryCase] = None

    def check(self) -> None:
        """Refuse what the types alone let through."""
        if self.objective:
            _check_count("task_contract.objective.work_limit", self.objective.work_limit, 1)
        if self.delivery:
            try:
                self.delivery.manifest("task_contract.delivery")
            except BadValue as error:
                raise BadShape(str(error)) from None


@attrs.frozen(kw_only=True)
class Fact:
    source: str
    field: str
    value: str


@attrs.frozen(kw_only=True)
class Readiness:
    stage: Literal["prepared", "integrated", "loaded", "exercised"]
    target: Omittable[str] = None
    owner: Omittable[str] = None
    unmet: list[str]


@attrs.frozen(kw_only=True)
class Attainment:
    values: list[str]
    status: Literal["feasible", "optimal", "limit_reached"]
    evaluated: Omittable[int] = None


@attrs.frozen(kw_only=True)
class Outcome:
    """What a report claims, with observations kept apart from conclusions."""

    facts: Omittable[list[Fact]] = None
    interpretations: Omittable[list[str]] = None
    assumptions: Omittable[list[str]] = None
    conflicts: Omittable[list[str]] = None
    artifacts: Omittable[list[Artifact]] = None
    readiness: Omittable[Readiness] = None
    objective: Omittable[Attainment] = None

    def check(self) -> None:
        """Refuse what the types alone let through."""
        if self.objective and self.objective.evaluated is not None:
            _check_count("outcome.objective.evaluated", self.objective.evaluated, 0)


def as_given(shape: attrs.AttrsInstance) -> dict[str, Any]:
    """A shape as JSON, without the fields that were left out."""
    return attrs.asdict(shape, filter=lambda _, value: value is not None)


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _check_count(where: str, value: int, least: int) -> None:
    if not least <= value <= _SAFE_INTEGER:
        raise BadShape(f"{where} must be a whole number from {least} to {_SAFE_INTEGER}.")
