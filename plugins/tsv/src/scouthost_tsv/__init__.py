"""Scout TSV tables. These names are the public interface; polars loads only when a table's cells are needed."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
