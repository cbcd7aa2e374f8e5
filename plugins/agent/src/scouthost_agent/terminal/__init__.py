"""The `scouthost agent` commands, and what they show."""
