"""Keeping a conversation of any length within the model's context."""
