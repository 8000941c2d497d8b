"""Keeping a sample small, however many connections are active."""

import random
from typing import TypeVar

_MOST_ROWS = 128
_Row = TypeVar("_Row")


def sampled(rows: list[_Row]) -> tuple[list[_Row], float]:
    """Some of them in random order, and how many each stands for."""
    if len(rows) < 2:
        return rows, 1.0
    return random.sample(rows, min(len(rows), _MOST_ROWS)), max(1.0, len(rows) / _MOST_ROWS)
