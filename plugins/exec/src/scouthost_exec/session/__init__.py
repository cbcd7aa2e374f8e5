"""The lasting Python session of `python_repl`: `kernel` runs in the sandbox, and all else outside it."""
