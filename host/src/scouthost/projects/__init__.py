"""A project's own workflow: describing it as data, and running its code in a worker.

On the caller's side, `catalog` finds a `project`, whose `revision` holds a `description` and the workers that have that
code. `loading` makes a description, `worker` starts the process in the right `interpreter`, and `answers` keeps what
the project's own functions said as a graph was built.

On the worker's side, `serving` takes calls by the `protocol`, and hands them to `forks`. The `resident` project's
`code` is loaded through `importing`, and `describing` turns it into data. `statements` and `reach` tell which of that
code counts for each task.
"""
