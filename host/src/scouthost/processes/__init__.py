"""Starting, draining and ending child processes."""
