"""From a call to its record.

`job` is the handle. `inputs` checks a call, and `graph` expands it into `node`s. `replays` looks for stored results,
and `plan` and `differences` say why there are none. `scheduler` writes `orders` for the rest, and has `perform` answer
each, here or through `pool`. `attempt` calls the function with its `arguments`, in a fork if `observed` arranges that,
and the `outcome` becomes a `record` in the `store`. `detach`, `launch` and `cancelling` serve runs in other processes.
"""
