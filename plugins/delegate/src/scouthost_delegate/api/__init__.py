"""The Python API. It finds the project and the caller, and goes through the same checks as the tasks."""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach(__name__, ["agent_message", "job_watch", "workflow"])
