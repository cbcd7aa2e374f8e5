"""From a typed function to a described, checkable task."""
