"""Identifying, running and recording jobs."""
