"""The operations that any path kind may take. It has no public names: use the tasks."""
