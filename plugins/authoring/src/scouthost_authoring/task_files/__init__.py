"""The kind `task`: its validation and its smoke check."""
