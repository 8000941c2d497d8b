"""`dbtop doctor`: what works on this box, what does not, and the remedy."""

import queue
import shutil
import textwrap
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from ..collectors import checkup
from ..collectors.checkup import FAILED, Check, Result
from ..collectors.mysql.checkup import check_sql
from ..collectors.mysql.locator import Locator
from ..collectors.mysql.settings import Settings
from ..collectors.process.kernel_state import thread_states
from ..collectors.process.target import Target
from ..model.errors import DbtopError
from ..model.text import printable
from .arguments import Parser
from .connection import add_connection_flags, connection_settings, parse_with_password

_EXAMPLES = """\
  sudo dbtop doctor
  dbtop doctor --pid 2210 --login-path=admin
"""
_PATIENCE_S = {"login": 4.0}
_USUAL_PATIENCE_S = 12.0


def run(arguments: list[str]) -> int:
    description = "Try each thing that dbtop needs. No thread of the server is stopped. Exits with 1 if any fails."
    parser = Parser("doctor", description, _EXAMPLES, short_help=False)
    add_connection_flags(parser)
    options = parse_with_password(parser, arguments)
    locator = Locator(connection_settings(options), options.pid)
    print("Connection settings", *_settings_lines(locator.settings), "", "Checks", sep="\n")
    checks: dict[str, Check] = {
        # The login comes first, since without root only the server's answers may tell which process it is.
        "login": lambda: check_sql(locator, storage_suspect=_has_blocked_thread(locator)),
        "server": partial(checkup.check_server, locator),
        "disks": partial(checkup.check_disks, locator),
        "disk tails": checkup.check_tracepoints,
        "sockets": partial(checkup.check_sockets, locator),
        "libdw": checkup.check_libdw,
        "stacks": partial(checkup.check_stacks, locator),
        "perf events": partial(checkup.check_perf, locator),
        **{name: partial(checkup.check_dumper, name, locator) for name in ("gdb", "eu", "quickstack", "py-spy")},
    }
    has_failed, width = False, max(60, shutil.get_terminal_size((200, 0)).columns)
    for subject, check in checks.items():
        for status, about, detail in _within_time(subject, check):
            lead = f"  {status:8}{about:13}"
            lines = textwrap.wrap(printable(detail), width - len(lead), break_long_words=False, break_on_hyphens=False)
            print(lead + f"\n{' ' * len(lead)}".join(lines), flush=True)
            has_failed |= status == FAILED
    return 1 if has_failed else 0


def _settings_lines(settings: Settings) -> Iterator[str]:
    for name, option in settings.options.items():
        value = "(hidden)" if name == "password" else "on" if option.value is None else option.value
        yield printable(f"  {name:10} {value}  (from {option.origin})")
    if "user" not in settings.options:
        yield f"  {'user':10} your login name  (the default)"
    if not {"host", "port", "socket"} & settings.options.keys():
        yield f"  {'socket':10} that of the server's process  (the default)"
    yield from (f"  {printable(note)}" for note in settings.notes)


def _has_blocked_thread(locator: Locator) -> bool:
    if (process := locator.locate().process) is None:
        return False
    with closing(Target(process.pid)) as target:
        return any(state == "D" for _, _, state in thread_states(target))


def _within_time(subject: str, check: Check) -> Iterator[Result]:
    """A check can hang with the server, and is then left behind."""
    results: queue.SimpleQueue[Result | None] = queue.SimpleQueue()

    def work() -> None:
        try:
            for result in check():
                results.put(result)
        except (DbtopError, OSError) as error:
            results.put(Result(FAILED, subject, str(error)))
        except Exception as error:
            results.put(Result(FAILED, subject, f"{type(error).__name__}: {error}. Please report this."))
        finally:
            results.put(None)

    threading.Thread(target=work, daemon=True).start()
    patience_s = _PATIENCE_S.get(subject, _USUAL_PATIENCE_S)
    deadline = time.monotonic() + patience_s
    try:
        while result := results.get(timeout=max(0.0, deadline - time.monotonic())):
            yield result
    except queue.Empty:
        yield Result(
            FAILED, subject, f"No answer in {patience_s:.0f} s. If the server is stalled, `dbtop` can say why."
        )
