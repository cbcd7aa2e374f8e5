"""Tools that write, check, test, promote and inspect a project's tasks."""
