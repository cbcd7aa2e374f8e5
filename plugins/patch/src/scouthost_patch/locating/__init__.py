"""From hunks to the one place in a file that each can mean."""
