"""Telling whether a recording's caches were worked out by this very model."""

import zlib
from functools import cache
from pathlib import Path

from .. import __version__, model


@cache
def model_stamp() -> str:
    """From the source, since a number that is raised by hand would one day be forgotten."""
    sources = sorted(Path(model.__file__).parent.rglob("*.py"))
    return f"{__version__}-{zlib.crc32(b''.join(map(Path.read_bytes, sources))):08x}"
