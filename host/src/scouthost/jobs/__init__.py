"""From a call to its record, in the order in which a call passes through the modules.

- `job` is the handle that callers hold, and `inputs` checks what they give it.
- `graph` expands the call into `node`s, one for each job.
- `replays` looks for stored results. `plan` and `differences` say why there are none.
- `scheduler` takes the other jobs from a `backlog`, and writes `orders` for them.
- `perform` answers an order, here or through `pool`: it takes the lock, and has `attempt` call the function with its
  `arguments`. For a project's task, `observed` moves that call into a fork of the worker.
- The `outcome` goes into the `store`. It is read back as a `record`, which has its `details`.

`detach`, `launch` and `cancelling` serve runs in other processes. `pins` and `scrubbing` act on finished records.
"""
