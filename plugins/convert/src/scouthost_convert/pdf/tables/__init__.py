"""Finding a page's tables: `grids.py` those that are ruled, and `aligned.py` those that only alignment shows."""
