"""Loading dbtop's code quickly."""

import gc
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from ..collectors.process.privileges import holds
from ..system.procfs import read_short

_URGENT = -10
_SESSION = "/proc/self/autogroup"  # Where it exists, the scheduler shares the cores among sessions first.


@contextmanager
def loading() -> Iterator[None]:
    """For imports alone, as a thread or process that starts here would keep the priority.

    They take under half a second of one core, for which a box with many busy threads would keep the user waiting ten
    times as long. They make many objects that last, and a full collection would walk those while a key waits.
    """
    with ExitStack() as afterwards:
        if os.getpriority(os.PRIO_PROCESS, 0) == 0:  # Or the user has chosen one.
            _hurry(partial(os.setpriority, os.PRIO_PROCESS, 0), afterwards)
            # Without CAP_SYS_ADMIN the kernel refuses a second change within 0.1 s, and so the one back.
            if read_short(_SESSION).endswith(b" nice 0\n") and holds("CAP_SYS_ADMIN"):
                _hurry(_renice_session, afterwards)
        gc.disable()
        afterwards.callback(gc.enable)
        yield
        gc.freeze()


def _hurry(renice: Callable[[int], None], afterwards: ExitStack) -> None:
    with suppress(OSError):  # Only root may.
        renice(_URGENT)
        afterwards.callback(renice, 0)


def _renice_session(nice: int) -> None:
    with open(_SESSION, "wb", buffering=0) as session:
        session.write(b"%d" % nice)
