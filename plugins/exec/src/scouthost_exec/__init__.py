"""Tools that run commands in a sandbox. `confine` offers the same sandbox to other plugins, and loads on first use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
