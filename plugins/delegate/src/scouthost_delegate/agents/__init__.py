"""Child agents, and the messages between them and their parents."""
