"""Settings, and the trust that lets a project widen its own authority."""
