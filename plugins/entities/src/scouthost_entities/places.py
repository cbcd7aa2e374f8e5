"""Where the files of entity types and properties lie, and how a promoted one comes to be loaded."""

import json

from scouthost import DraftFolder

PROMOTED = "lib/{workflow}/entity"
DRAFT_FOLDERS = (
    DraftFolder("entities", "share/entities", PROMOTED, 30),
    DraftFolder("entity_properties", "share/entity_properties", PROMOTED, 40, nested=True),
)


def wiring_line(file: str) -> str:
    """Return the line of workflow.py that loads a promoted file."""
    return f"workflow.include({json.dumps(file, ensure_ascii=False)})"
