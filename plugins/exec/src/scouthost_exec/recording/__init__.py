"""Recording a command: what it changed, so that it can be undone, and what it read to do so."""
