"""What the server keeps in memory of the jobs, the claims and the journal, so that a page need not read them all."""
