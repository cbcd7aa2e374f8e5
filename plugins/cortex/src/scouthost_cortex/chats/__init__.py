"""Conversations and briefs, which are chat files."""
