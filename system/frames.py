"""Whole messages over a pipe or a socket."""

import os

_HEADER = 8


def send(descriptor: int, message: bytes) -> None:
    rest = memoryview(len(message).to_bytes(_HEADER, "little") + message)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def receive(descriptor: int) -> bytes:
    """Raises EOFError once the other end has closed."""
    return _read(descriptor, int.from_bytes(_read(descriptor, _HEADER), "little"))


def _read(descriptor: int, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (chunk := os.read(descriptor, min(size - len(data), 1 << 16))):
            raise EOFError
        data += chunk
    return bytes(data)
