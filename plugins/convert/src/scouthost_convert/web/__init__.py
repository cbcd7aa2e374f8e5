"""Fetching URLs, and converting HTML."""
