"""`vp.mine`: the verbs for a game's telemetry."""

import lazy_loader

# The paths in mine.pyi start from the package, as this module is not one.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub("voxpop", __file__)
