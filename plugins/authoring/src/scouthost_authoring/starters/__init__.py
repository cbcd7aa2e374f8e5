"""The commands that write a project or a plugin to start from."""
