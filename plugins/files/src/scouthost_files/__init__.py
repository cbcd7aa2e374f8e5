"""Tools that read, search and change a project's files."""
