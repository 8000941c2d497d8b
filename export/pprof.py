"""Aggregated stacks in pprof's format. Its few messages are not worth a protobuf runtime."""

import gzip

from ..model.stacks.profile import Profile

_SAMPLE_TYPE, _SAMPLE, _LOCATION, _FUNCTION, _STRING = 1, 2, 4, 5, 6


def pprof_bytes(profile: Profile) -> bytes:
    """Each label is one string, one function and one location, all with the same number."""
    kind = ("wall", "milliseconds") if profile.unit == "ms" else ("threads", "count")
    numbers: dict[str, int] = {}
    parts = [_field(_SAMPLE_TYPE, _field(1, 1) + _field(2, 2))]
    for labels, count in profile.rows():
        locations = b"".join(_varint(numbers.setdefault(label, len(numbers) + 3)) for label in labels)
        parts.append(_field(_SAMPLE, _field(1, locations) + _field(2, _varint(count))))
    for number in numbers.values():
        parts.append(_field(_LOCATION, _field(1, number) + _field(4, _field(1, number))))
        parts.append(_field(_FUNCTION, _field(1, number) + _field(2, number)))
    parts += (_field(_STRING, text.encode()) for text in ("", *kind, *numbers))
    return gzip.compress(b"".join(parts), mtime=0)


def _field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _varint(value: int) -> bytes:
    groups = [value >> shift & 0x7F for shift in range(0, max(1, value.bit_length()), 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])
