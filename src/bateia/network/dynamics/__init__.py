"""What happens on a network over time: communities, spreading, motifs and adoption."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
