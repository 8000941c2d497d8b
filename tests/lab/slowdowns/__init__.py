"""Slowdowns from post-mortems and common practice, and healthy loads that look like them."""

import importlib
import pkgutil

from .staging import SLOWDOWNS, staged

for _module in pkgutil.iter_modules(__path__):
    if _module.name != "judging":  # Each of the others declares some.
        importlib.import_module(f"{__name__}.{_module.name}")

__all__ = ["SLOWDOWNS", "staged"]
