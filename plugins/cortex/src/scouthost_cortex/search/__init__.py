"""cortex_search."""
