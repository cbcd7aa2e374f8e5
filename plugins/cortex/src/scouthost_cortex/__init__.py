"""Cortex, a research memory. Its interface is the tasks of the workflow `Cortex`."""
