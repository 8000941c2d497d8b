"""Which cases run only with --matrix."""

import pytest

from .builds import ALL_FLAVOURS, MAIN_FLAVOURS

EVERY_FLAVOUR = [pytest.param(f, marks=() if f in MAIN_FLAVOURS else pytest.mark.matrix) for f in ALL_FLAVOURS]
