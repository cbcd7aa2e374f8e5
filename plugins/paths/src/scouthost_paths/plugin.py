"""The plugin's hook. The operations load when tasks are first looked up."""

from scouthost import Operation, hookimpl


@hookimpl
def scouthost_operations() -> list[Operation]:
    from scouthost_paths.operations import OPERATIONS

    return list(OPERATIONS)
