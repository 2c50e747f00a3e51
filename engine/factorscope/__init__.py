"""Matrix-factorization recommenders: load ratings, fit a model, measure it, ask it for lists.

The public names are listed in `__init__.pyi` and imported on first use, so that a command pays only for the
libraries that it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
