"""Artifacts: their versions, their provenance and their evidence."""
