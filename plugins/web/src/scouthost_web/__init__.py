"""A page for the person beside the agent. It has no public names: its door is `scouthost web`."""
