"""The native sampler against programs that print their own true stacks."""

import contextlib
import platform
import re
from itertools import dropwhile

import pytest

from lab.needs import GUEST_TEMPLATE, root, until
from lab.programs import agrees, all_caught, build, eu_stack, functions, running, sweeps, thread_states

FIXED = ["plain", "buffer", "huge", "arguments", "cold", "switched", "signals", "alternate", "classes"]
DYNAMIC = ["dynamic", "aligned", "realigned"]
FRAME_POINTERS = "-fno-omit-frame-pointer"
HARDENED = "-mbranch-protection=standard" if platform.machine() == "aarch64" else "-fcf-protection"
BUILDS = {
    "c": ("gcc", ["-fomit-frame-pointer"]),
    "c-frame-pointers": ("gcc", [FRAME_POINTERS]),
    "c-stack-clash": ("gcc", [FRAME_POINTERS, "-fstack-clash-protection", "-fstack-protector-strong", HARDENED]),
    "c-unoptimised": ("gcc", ["-O0", "-no-pie"]),
    "c-stripped": ("gcc", [FRAME_POINTERS, "-s"]),
    "c++": ("g++", ["-fomit-frame-pointer"]),
    "c++-frame-pointers": ("g++", [FRAME_POINTERS, "-O3"]),
}


@pytest.fixture(scope="module", params=BUILDS)
def program(request, tmp_path_factory):
    compiler, flags = BUILDS[request.param]
    return build("known_stacks", tmp_path_factory.mktemp("known") / request.param, *flags, compiler=compiler)


@contextlib.contextmanager
def parked(program, count, mode, shapes):
    with running(program, count, mode, *shapes) as process:
        rows = [[int(word) for word in process.stdout.readline().split()] for _ in range(count)]
        if mode in ("sleep", "futex"):
            until(lambda: set(thread_states(process.pid)) == {"S"}, "every thread to park")
        yield process.pid, {row[0]: row[1:] for row in rows}


def check(threads, truths, above_park=(1,)):
    """Fails on any wrong stack, and returns the threads that were cut short. How deep libc goes is its own affair."""
    sampled = [thread for thread in threads if thread["tid"] in truths]
    assert {thread["tid"] for thread in sampled} == truths.keys()
    for thread in sampled:
        frames = dropwhile(lambda frame: re.search("libc|vdso", frame["module"] or ""), thread["frames"])
        truth, seen = truths[thread["tid"]], [frame["address"] for frame in frames]
        if thread["complete"]:
            assert seen[-len(truth) :] == truth, functions(thread)
            assert len(seen) - len(truth) in above_park, functions(thread)
        else:
            assert any(seen[skip:] == truth[: len(seen[skip:])] for skip in above_park), functions(thread)
    return [thread for thread in sampled if not thread["complete"]]


def test_blocked_threads_with_fixed_frames_are_exact_and_complete(program):
    with parked(program, 400, "sleep", FIXED) as (pid, truths):
        cut_short = check(sweeps(pid)[0]["threads"], truths)
    # Code that only an exception reaches has no path from its function's entry.
    assert [functions(t) for t in cut_short if "classes" not in functions(t)[-1]] == []


def test_frames_of_unknown_size_are_cut_short_and_never_wrong(program):
    with parked(program, 600, "sleep", FIXED + DYNAMIC) as (pid, truths):
        cut_short = check(sweeps(pid)[0]["threads"], truths)
    assert len(cut_short) < 300


def test_the_callers_of_a_leaf_function_are_never_taken_from_stale_frames(program):
    with parked(program, 120, "futex", FIXED) as (pid, truths):
        threads, oracle = sweeps(pid)[0]["threads"], eu_stack(pid)
    # On arm64 only the chain of frame pointers tells a stale frame from the true one.
    lacks_chain = platform.machine() == "aarch64" and "-fomit-frame-pointer" in BUILDS[program.name][1]
    assert len(check(threads, truths, [2, 3])) <= (100 if lacks_chain else 40)
    innermost = [thread | {"frames": thread["frames"][:3], "complete": False} for thread in threads]
    assert [functions(thread) for thread in innermost if not agrees(thread, oracle[thread["tid"]])] == []


def test_running_threads_are_exact_and_complete_whatever_their_frames(program):
    root("for perf events")
    shapes = [shape for shape in FIXED + DYNAMIC if shape not in ("huge", "alternate")]
    # An emulated dbtop needs minutes to start if the scheduler gives it no more than each of 40 threads.
    with parked(program, len(shapes) if GUEST_TEMPLATE else 40, "spin", shapes) as (pid, truths):
        threads = all_caught(pid)
    assert check(threads, truths) == []
    assert {thread["state"] for thread in threads if thread["tid"] in truths} == {"R"}


def test_threads_in_the_vdso_and_the_plt_unwind(program):
    root("for perf events")
    with parked(program, 2, "clock", ["plain"]) as (pid, truths):
        taken = sweeps(pid, "-i", "100")
    assert [functions(thread) for sweep in taken for thread in check(sweep["threads"], truths, [1, 2])] == []
    assert "[vdso]" in {thread["frames"][0]["module"] for sweep in taken for thread in sweep["threads"]}


def test_a_deep_stack_is_whole_when_blocked_and_marked_when_running(program):
    root("for perf events")
    with parked(program, 2, "sleep", ["deep"]) as (pid, truths):
        assert check(sweeps(pid)[0]["threads"], truths) == []
    with parked(program, 2, "spin", ["deep"]) as (pid, truths):
        cut_short = check(all_caught(pid), truths)
    assert {thread["tid"] for thread in cut_short if len(thread["frames"]) > 25} == truths.keys()
