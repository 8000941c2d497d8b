"""The sampler's process. It answers each byte on its pipe with one sweep."""

import ctypes
import os
import signal
import sys

from msgspec import json, msgpack

from ....model.errors import DbtopError
from ....model.stacks.sweep import Sweep
from ...process.target import Target
from ..options import SamplerOptions
from .sampler import NativeSampler

_PR_SET_PDEATHSIG = 1


def serve(requests: int, replies: int, pid: int, started: int | None, options: SamplerOptions) -> None:
    # A closed pipe cannot end a worker that hangs in a read. This does, since such reads are killable.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    target = sampler = None
    with open(replies, "wb") as out:
        while os.read(requests, 1):
            reply: Sweep | str
            try:
                target = target or Target(pid, started)
                sampler = sampler or NativeSampler(target, options)
                reply = sampler.sweep()
            except DbtopError as error:
                reply = str(error)
            except Exception as error:
                reply = f"The stack sampler failed ({type(error).__name__}: {error}). `-d eu` may work instead."
            packed = msgpack.encode(reply)
            out.write(len(packed).to_bytes(8, "little") + packed)
            out.flush()


def main() -> None:
    serve(0, 1, *json.decode(sys.argv[1], type=tuple[int, int | None, SamplerOptions]))
