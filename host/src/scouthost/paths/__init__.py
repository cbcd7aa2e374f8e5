"""The path engine: operations on project files that are addressed by kind and name."""
