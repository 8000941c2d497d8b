"""The entry point: picks a command, and turns failures into messages and exit statuses."""

import codecs
import contextlib
import errno
import gc
import io
import os
import signal
import sys
from importlib import import_module
from typing import NoReturn

from ..model.errors import DbtopError, UsageError
from ..themes.glyphs import to_ascii
from .arguments import COMMANDS
from .messages import finish_messages, say
from .startup import loading

_REMEDIES = {
    errno.EBADF: "Standard output is closed. Send it to a terminal, a file or /dev/null.",
    errno.EMFILE: "Raise dbtop's limit of open files (ulimit -n).",
    errno.EAGAIN: "Raise dbtop's limit of processes (ulimit -u, or its cgroup's pids.max).",
    errno.ENOMEM: "Free some memory, or raise dbtop's limit.",
}


def main() -> NoReturn:
    sys.dont_write_bytecode = True  # Our own filesystem may be the frozen one.
    gc.set_threshold(10_000)  # dbtop makes many objects, and few cycles.
    _fill_closed_streams()
    codecs.register_error(__name__, _stand_in)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=__name__)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, signal.default_int_handler)
    status = _run(sys.argv[1:])
    with contextlib.suppress(KeyboardInterrupt):
        finish_messages()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    os._exit(status)  # A source's thread may be stuck, and must not be waited for.


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    """A plain `?` for the mark of an abridged statement would read as one of its values."""
    assert isinstance(error, UnicodeEncodeError)
    return to_ascii(error.object[error.start : error.end]), error.end


def _fill_closed_streams() -> None:
    """Or the next file or socket would take that number, and get our output. Writing to a filled stream fails."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDONLY)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, "r" if name == "stdin" else "w"))


def _run(arguments: list[str]) -> int:
    command = arguments.pop(0) if arguments and arguments[0] in COMMANDS else "live"
    try:
        with loading():
            module = import_module(f".{command}", __package__)
        status: int = module.run(arguments)
        sys.stdout.flush()
        return status
    except DbtopError as error:
        say(str(error))
        return 2 if isinstance(error, UsageError) else 1
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:  # Commands that run until they are ended catch this themselves.
        say("Interrupted.")
        return 1
    except SystemExit as end:
        return end.code if isinstance(end.code, int) else 0
    except OSError as error:
        remedy = _REMEDIES.get(error.errno or 0, "Check free space and permissions.")
        say(f"{error.filename or 'Input or output failed'}: {error.strerror}. {remedy}")
        return 1
    except Exception:
        import traceback

        traceback.print_exc()  # This prints no local variables, which could hold a password.
        say("This is a bug in dbtop. Please report it with the lines above.")
        return 1
