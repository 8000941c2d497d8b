"""The demo, with markup and escape codes in all that a server or a process can name."""

from msgspec import Raw, msgpack
from msgspec.structs import replace

from dbtop.model.events import ErrorLogReading, LogLine

from .recordings import DEMO, steps_of, write_recording
from .synthetic import with_more

HOSTILE, SHOWN = "[/b]<img src=x>&lt;\x1b]0;x\x07\x9b\u202e漢", "[/b]<img src=x>&lt;?]0;x???漢"
_NAMES = ("shop", "batch", "localhost", "sbtest", "stock", "orders", "/var/lib/mysql", "dispatch_command", "updating")
_OF_THE_BOX = ("192.0.2.2", "127.0.0.1", "eth0", "xz", "binlog", "jobs")
_TICKS = 102


def _spoiled(value):
    if isinstance(value, dict):
        return {_spoiled(key): _spoiled(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_spoiled, value))
    for name in (*_NAMES, *_OF_THE_BOX) if isinstance(value, str) else ():
        value = value.replace(name, f"`{HOSTILE}`" if name in ("stock", "orders") else HOSTILE + name)
    return value


def spoiled_sample(sample):
    streams = {
        name: [Raw(msgpack.encode(_spoiled(msgpack.decode(raw)))) for raw in stream]
        for name, stream in sample.streams.items()
    }
    return with_more(replace(sample, streams=streams), ErrorLogReading((LogLine(sample.time, "error", HOSTILE),)))


def write_hostile(path):
    """Up to the end of its freeze."""
    write_recording(path, (spoiled_sample(stepped.sample) for stepped in steps_of(DEMO)[:_TICKS]))
    return path
