"""The knowledge base: a registry of association tables, each indexed as pairs of a source and a target."""
