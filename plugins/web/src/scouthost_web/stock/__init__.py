"""What the server keeps in memory of jobs, claims, changes and tables, so that a page need not read them all."""
