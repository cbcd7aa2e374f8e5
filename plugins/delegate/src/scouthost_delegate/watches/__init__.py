"""Watches: waiting for work that runs elsewhere, without a polling loop in the conversation."""
