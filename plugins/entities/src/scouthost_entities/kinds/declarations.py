"""The two kinds and their operations, as the host sees them."""

from typing import Any

from scouthost import Context, Operation, PathKind, Resource
from scouthost_entities.places import PROMOTED, wiring_line

_ENTITY_TEMPLATE = '''\
from scouthost_entities import Entity


class Widget(Entity):
    """A widget, by its identifier. The class is named as its path is: this file is `Widget`."""

    maker: str = "unknown"
'''
_PROPERTY_TEMPLATE = '''\
from entities.Widget import Widget


@Widget.property("single")
def label(widget: Widget, prefix: str = "widget ") -> str:
    """Name a widget. The function is named as its path is: this file is `Widget/label`."""
    return prefix + widget
'''


def _after_promotion(promoted: Resource) -> dict[str, str]:
    return {
        "wiring": wiring_line(promoted.shown),
        "next": "It is not loaded until the wiring line stands at the end of workflow.py. Without that file, start it "
        f'with `from scouthost import Workflow` and `workflow = Workflow("{promoted.folder.parent.name}")`. '
        "Promote its test separately.",
    }


# Promoted, both kinds share one folder: a type's file lies at its top, and a property's below.
def _entity_name(file: str, location: str) -> str | None:
    return None if location == "project" and "/" in file else file


def _property_name(file: str, location: str) -> str | None:
    return None if location == "project" and "/" not in file else file


KINDS = (
    PathKind(
        name="entity",
        description="An entity type: a subclass of Entity or EntityWorkflow, named in CamelCase as its path is.",
        roots={"tmp": "share/entities", "project": PROMOTED},
        extension=".py",
        promote_to="project",
        template=_ENTITY_TEMPLATE,
        to_name=_entity_name,
        after_promote=_after_promotion,
    ),
    PathKind(
        name="entity_property",
        description="A property of an entity type, at the path <Type>/<property>. "
        "Its dispatch type is single, array, multiple or both.",
        roots={"tmp": "share/entity_properties", "project": PROMOTED},
        extension=".py",
        promote_to="project",
        template=_PROPERTY_TEMPLATE,
        to_name=_property_name,
        after_promote=_after_promotion,
    ),
)


def validate(resource: Resource, context: Context) -> dict[str, Any]:
    """Check a file's name, syntax and shape, without running it. Each reason says how to mend the fault."""
    from scouthost_entities.kinds.validation import validate_resource

    return validate_resource(resource, context)


def smoke(resource: Resource, context: Context, timeout_seconds: int = 120) -> dict[str, Any]:
    """Load the project in a fresh process, and check that the file registers. No task or property is run.

    Args:
        timeout_seconds: How long that process may take, from 1 to 3600.
    """
    from scouthost_entities.kinds.smoke import smoke_resource

    return smoke_resource(resource, context, timeout_seconds)


_NAMES = [kind.name for kind in KINDS]
OPERATIONS = (
    Operation("validate", validate, kinds=_NAMES, access="read"),
    Operation("smoke", smoke, kinds=_NAMES, access="read", effect="write"),
)
