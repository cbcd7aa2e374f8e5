"""The Python API. It finds the project and the caller, and goes through the same checks as the tasks."""
