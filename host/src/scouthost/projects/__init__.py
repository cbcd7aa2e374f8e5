"""Loading a project's code, and telling when it has changed."""
