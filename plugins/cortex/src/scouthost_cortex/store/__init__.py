"""Where resources lie, what they may be called, and how they change safely."""
