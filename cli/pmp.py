"""`dbtop pmp`: aggregated stacks, with pt-pmp's flags."""

import argparse
import os
import re
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing

from ..collectors.process.discovery import find_processes
from ..collectors.process.target import Target
from ..collectors.process.trust import is_trusted
from ..collectors.stacks.choose import open_dumper
from ..collectors.stacks.options import SamplerOptions
from ..export.sweeps import dump_lines, sweep_json
from ..model.errors import DbtopError, UsageError
from ..model.server_names import SERVER_NAMES
from ..model.stacks.profile import Profile, ThreadFilter
from ..model.stacks.sweep import DUMPERS, StackDump
from ..system.private_files import open_own_file
from .arguments import Parser, pattern, real_number, whole_number
from .messages import Notes, Progress, say
from .stack_formats import STACK_FORMATS, check_output, print_stacks

_EXAMPLES = """\
  dbtop pmp                          one sample of the local server, stopping no thread
  dbtop pmp -i 50 -s 0.1 --fold-idle fifty samples, with idle threads on one row
  dbtop pmp -p 4242 --state D --format json
  dbtop pmp -i 100 --format svg > stacks.svg
  dbtop pmp saved-gdb-output.txt     aggregate a dump; its form is recognised
"""
_NO_STATES = " Not every saved dump has names and states."


def run(arguments: list[str]) -> int:
    options = _parser().parse_intermixed_args(arguments)
    if options.readnever and options.dumper != "gdb" and not options.files:
        say("--readnever applies only to `-d gdb`, and is ignored.")
    if options.files and (options.pid or options.binary or options.save_samples):
        raise UsageError("-p, -b and -k are for a running process. Leave them out when you give files.")
    check_output(options.format)
    only = ThreadFilter(options.tids, options.thread_name, options.state or "")
    profile = Profile(options.lines, fold_idle=options.fold_idle)
    progress, failure, began = Progress(), None, time.time()
    reads_files = bool(options.files) or _has_piped_input(options)
    seen = kept = with_stacks = 0
    try:
        for sweep in _file_sweeps(options.files or ["-"], progress) if reads_files else _live_sweeps(options, progress):
            seen += len(sweep.threads)
            with_stacks += any(stack.frames for stack in sweep.stacks)
            sweep = only.apply(sweep)
            kept += len(sweep.threads)
            if options.format == "json":
                print(sweep_json(sweep), end="", flush=True)
            else:
                profile.add(sweep)
    except KeyboardInterrupt:
        failure = None if seen else "Interrupted before the first sample."
    except DbtopError as error:
        if reads_files or not seen:
            raise
        failure = f"{error} The samples taken until then are shown."
    finally:
        progress.clear()
    if seen and options.format != "json":
        if options.format == "pmp" and not reads_files:
            print(time.strftime("%a %b %e %H:%M:%S %Z %Y", time.localtime(began)))
        print_stacks(profile, options.format)
    if seen and not kept:
        say(f"None of the {seen} threads passed the filters.{_NO_STATES if reads_files else ''}")
    if failure:
        say(failure)
    return 1 if failure or not with_stacks else 0


def _parser() -> Parser:
    parser = Parser("pmp", "Sample a process's stacks, or read saved dumps, and count the identical ones.", _EXAMPLES)
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="from gdb, eu-stack, coredumpctl, perf, pt-pmp and others; - is stdin")
    add("-b", "--binary", metavar="NAME", help="the process's name (default: mysqld or mariadbd)")
    add("-p", "--pid", type=whole_number(1), help="the process's id; overrides -b")
    add("-d", "--dumper", choices=DUMPERS, help="default: native, or py-spy for Python. The others stop threads")
    add("-i", "--iterations", type=whole_number(1), default=1, metavar="N", help="how many samples (default: 1)")
    add("-s", "--interval", type=real_number(0), default=0, metavar="S", help="seconds between samples (default: 0)")
    add("-l", "--lines", type=whole_number(0), default=0, metavar="N", help="keep only the N innermost frames")
    add("-k", "--save-samples", metavar="FILE", help="also append the samples to FILE, in a form that pt-pmp reads")
    add("-t", "--tids", type=_tid_patterns, default=(), metavar="RE,...", help="only threads whose id matches")
    add("--thread-name", type=pattern, metavar="RE", help="only threads whose name matches")
    add("--state", type=_states, metavar="RSDT", help="only threads in these kernel states")
    add("--fold-idle", action="store_true", help="count idle threads on one row")
    add("--format", choices=("json", *STACK_FORMATS), default="pmp")
    add("--source-lines", action="store_true", help="add file and line, where there is debug information")
    add("--kernel-stacks", action="store_true", help="in JSON, a kernel stack for every blocked thread, not only D")
    add("--readnever", action="store_true", help="with -d gdb: read no debug information")
    add("--force", action="store_true", help="run a dumper that stops threads even where that is dangerous")
    add("--timeout", type=real_number(0.01), default=120, metavar="S", help="end an external dumper after S seconds")
    return parser


def _tid_patterns(text: str) -> tuple[re.Pattern[str], ...]:
    return () if text == "*" else tuple(pattern(part) for part in text.split(",") if part)


def _states(text: str) -> str:
    states = text.upper().replace(",", "")
    if not states or set(states) - set("RSDTI"):
        raise argparse.ArgumentTypeError(f"{text!r} is not a choice of R, S, D, T and I")
    return states.replace("T", "Tt")


def _has_piped_input(options: argparse.Namespace) -> bool:
    """ssh and cron also give a pipe, with nothing in it. So a pipe counts only if something is coming."""
    if options.pid or options.binary or options.save_samples or options.iterations > 1 or sys.stdin is None:
        return False
    from ..system.text_files import has_input

    return has_input()


def _file_sweeps(paths: list[str], progress: Progress) -> Iterator[StackDump]:
    from ..importers.stacks.dumps import read_dump_file
    from ..system.text_files import open_input

    for path in paths:
        if path.isdecimal() and not os.path.exists(path):
            raise UsageError(f"There is no file {path}. For a process, use -p {path}.")
        with open_input(path) as stream:
            status = os.fstat(stream.fileno())
            for sweep in read_dump_file(stream, "Standard input" if path == "-" else path, say):
                if stat.S_ISREG(status.st_mode):
                    progress.show(stream.tell(), status.st_size, path)
                yield sweep


def _live_sweeps(options: argparse.Namespace, progress: Progress) -> Iterator[StackDump]:
    target = Target(options.pid or _find_pid(options.binary))
    wishes = SamplerOptions(
        options.source_lines, options.kernel_stacks, options.readnever, options.force, options.timeout, may_fork=True
    )
    notes = Notes()
    with ExitStack() as held:
        dumper = held.enter_context(closing(open_dumper(options.dumper, target, wishes)))
        saved = options.save_samples and held.enter_context(
            open(open_own_file(options.save_samples, os.O_WRONLY | os.O_APPEND), "a", encoding="utf-8")
        )
        notes.say(dumper.warning)
        for done in range(options.iterations):
            if done:
                progress.show(done, options.iterations, f"{done} of {options.iterations} samples")
                time.sleep(options.interval)
            sweep = dumper.sweep()
            notes.say(*sweep.notes)
            if saved:
                saved.writelines(dump_lines(sweep))
                saved.flush()
            yield sweep


def _find_pid(binary: str | None) -> int:
    found = find_processes((binary,) if binary else SERVER_NAMES)
    usable = [process for process in found if binary or is_trusted(process.uid, process.pid)]
    if len(usable) == 1:
        return usable[0].pid
    name = binary or "mysqld or mariadbd"
    if not found:
        raise DbtopError(f"No process is named {name}. Give one with -p PID or -b NAME, or give a saved dump.")
    pids = ", ".join(str(process.pid) for process in usable or found)
    problem = f"Several processes are named {name}" if usable else f"Only other users' processes are named {name}"
    raise DbtopError(f"{problem}: {pids}. Choose one with -p PID.")
