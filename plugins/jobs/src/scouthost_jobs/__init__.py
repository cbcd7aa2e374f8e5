"""Recorded jobs and the results that rest on them: listing, explaining, checking, repeating and collecting them.

The public names are for plugins that store or show claims, and load on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
