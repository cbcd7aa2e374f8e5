"""scouthost: typed tasks with cached, traceable results, for an agent and the person beside it.

The public interface is the names in `__init__.pyi`, with `scouthost.cli` and `scouthost.testing`. Each loads on first
use, so that a plugin's declarations cost a command nothing.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
