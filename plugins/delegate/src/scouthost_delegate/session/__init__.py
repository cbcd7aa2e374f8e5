"""The Python API inside a sandboxed session: `inside` has its names there, and `outside` acts on what they ask."""
