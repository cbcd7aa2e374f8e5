"""Keeping passwords and keys out of what is stored to be shared, or is shown to a model."""
