"""Loading dbtop's code quickly."""

import gc
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

_URGENT = -10


@contextmanager
def loading() -> Iterator[None]:
    """For imports alone, as a thread or process that starts here would keep the priority.

    They take under half a second of one core, for which a box with many busy threads would keep the user waiting ten
    times as long. They make many objects that last, and a full collection would walk those while a key waits.
    """
    with ExitStack() as afterwards:
        if os.getpriority(os.PRIO_PROCESS, 0) == 0:  # Or the user has chosen one.
            with suppress(PermissionError):
                os.setpriority(os.PRIO_PROCESS, 0, _URGENT)
                afterwards.callback(os.setpriority, os.PRIO_PROCESS, 0, 0)
        gc.disable()
        afterwards.callback(gc.enable)
        yield
        gc.freeze()
