"""Chat files, agents, and a model's tool loop over the host's tasks. These names load on first use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
