"""The path kinds `entity` and `entity_property`."""
