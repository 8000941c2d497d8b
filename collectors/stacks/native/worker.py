"""The sampler's process. It answers each request once, and a glance with stacks twice."""

import ctypes
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress

from msgspec import json, msgpack

from ....model.errors import DbtopError
from ....system.frames import receive, send
from ...process.target import Target
from ..glances import Glance, Reply
from ..options import SamplerOptions
from .sampler import NativeSampler

_PR_SET_PDEATHSIG = 1
_REQUEST = msgpack.Decoder(Glance | None)


def serve(requests: int, replies: int, pid: int, started: int | None, options: SamplerOptions) -> None:
    # A closed pipe cannot end a worker that hangs in a read. This does, since such reads are killable.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    target: Target | None = None
    sampler: NativeSampler | None = None

    def answers(asked: Glance | None) -> Iterator[Reply]:
        nonlocal target, sampler
        try:
            target = target or Target(pid, started)
            sampler = sampler or NativeSampler(target, options)
            yield from sampler.glance(asked) if asked else [sampler.sweep()]
        except DbtopError as error:
            yield str(error)
        except Exception as error:
            yield f"The stack sampler failed ({type(error).__name__}: {error}). `-d eu` may work instead."

    with suppress(EOFError):
        while True:
            for reply in answers(_REQUEST.decode(receive(requests))):
                send(replies, msgpack.encode(reply))


def main() -> None:
    serve(0, 1, *json.decode(sys.argv[1], type=tuple[int, int | None, SamplerOptions]))
