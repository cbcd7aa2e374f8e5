"""The kind `python_task`: scripts that call `scout.task(function)`, and run in the project's own interpreter."""
