"""The Scout-AI chat file format."""
