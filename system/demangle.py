"""C++ names, through the runtime library that every MySQL server links."""

import ctypes
from functools import cache

from .procfs import decode


@cache
def _runtime() -> ctypes.CDLL | None:
    try:
        library = ctypes.CDLL("libstdc++.so.6")
    except OSError:
        return None
    library.__cxa_demangle.restype = ctypes.c_void_p
    library.__cxa_demangle.argtypes = (ctypes.c_char_p, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
    library.free.restype = None
    library.free.argtypes = (ctypes.c_void_p,)
    return library


def demangle(symbol: bytes) -> str:
    runtime = _runtime() if symbol.startswith(b"_Z") else None
    result = runtime and runtime.__cxa_demangle(symbol, None, None, None)
    if not runtime or not result:
        return decode(symbol)
    try:
        return decode(ctypes.string_at(result))
    finally:
        runtime.free(result)
