"""The kind `task`: its names, its validation and its smoke check."""
