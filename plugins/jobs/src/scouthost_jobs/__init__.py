"""Explaining, drawing and collecting recorded jobs. It has no public names: use the commands."""
