"""Deep agents with a variational bottleneck, and diagnostics for any Gaussian encoder.

Only training and `Agent` need JAX. The public names are listed in ``__init__.pyi``.
"""

import lazy_loader

from fewbits import extras

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name in ("Agent", "train", "train_together"):
        extras.require("deep", "Training a network")
    return _load(name)
