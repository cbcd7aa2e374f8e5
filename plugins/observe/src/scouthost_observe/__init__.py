"""The tracer: ptrace, with a seccomp filter that stops a process only where it names a path or an address.

`start_tracing` is the `start` of its `Tracer`, for a process that must not spend the time to load the host.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
