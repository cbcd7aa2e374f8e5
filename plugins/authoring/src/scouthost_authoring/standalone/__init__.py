"""What runs in a project's own interpreter. It needs only the standard library of Python 3.9, and never scouthost."""
