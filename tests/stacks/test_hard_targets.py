"""The native sampler against targets that change, hang or hide, and under tight limits."""

import os
import signal
import subprocess
from collections import Counter
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from dbtop.collectors.process.memory import Memory
from dbtop.collectors.process.target import Target
from dbtop.collectors.stacks.native.blocked import BlockedReader
from dbtop.collectors.stacks.native.client import NativeDumper
from dbtop.collectors.stacks.native.unwinder import Unwinder
from dbtop.collectors.stacks.options import SamplerOptions
from dbtop.collectors.stacks.symbols.address_space import AddressSpace
from dbtop.model.errors import DbtopError
from lab.disks import LoopDisk
from lab.needs import root, tool, until
from lab.programs import DBTOP, all_caught, build, dbtop, functions, ready, running, sweeps, thread_states, without


def asleep(process):
    until(lambda: set(thread_states(process.pid)) == {"S"}, "every thread to sleep")


def names_in(sweep):
    return {frame.function for stack in sweep.stacks for frame in stack.frames}


def test_parked_threads_never_wake(behaviours):
    with ready(behaviours, "parked") as target:
        asleep(target)
        counters = sorted(Path(f"/proc/{target.pid}/task").glob("*/schedstat"))
        before = [path.read_text() for path in counters]
        sweeps(target.pid, "-i", "300")
        threads = {thread["name"]: thread for thread in sweeps(target.pid, "--kernel-stacks")[0]["threads"]}
        assert [path.read_text() for path in counters] == before
    assert [threads[name]["syscall"] for name in ("epoll", "aio", "recv")] == ["epoll_wait", "io_getevents", "recvfrom"]
    assert threads["epoll"]["file"] == "anon_inode:[eventpoll]"
    assert threads["poll"]["file"].startswith("socket:[")
    assert all(thread["wchan"] and thread["state"] == "S" for thread in threads.values())
    assert bool(threads["epoll"]["kernel_stack"]) == (os.geteuid() == 0)


def test_no_torn_copy_is_accepted(behaviours):
    root("for perf events")
    with ready(behaviours, "alternate", 6) as target:
        taken = sweeps(target.pid, "-i", "500")
    chains = Counter(
        tuple(name for name in functions(thread) if name.startswith(("left", "right")))
        for sweep in taken
        for thread in sweep["threads"]
    )
    whole = [tuple(f"{side}{n}" for n in (3, 2, 1)) for side in ("left", "right")]
    assert set(chains) <= {chain[skip:] for chain in whole for skip in range(4)}
    assert min(chains[chain] for chain in whole) > 500


def test_short_bursts_are_sampled_in_proportion(behaviours):
    root("for perf events")
    with ready(behaviours, "bursts", 1) as target:
        taken = sweeps(target.pid, "-i", "1500")
    seen = Counter(name for sweep in taken for thread in sweep["threads"] for name in functions(thread))
    # The phases last 1 to 3. A fixed short period would put nearly every sample in the first.
    assert 0.1 < seen["short_phase"] / (seen["short_phase"] + seen["long_phase"]) < 0.45, seen


def test_thread_churn_leaks_nothing(behaviours):
    with ready(behaviours, "churn") as target, closing(NativeDumper(Target(target.pid), SamplerOptions())) as dumper:
        tids = {thread.tid for _ in range(400) for thread in dumper.sweep().threads}
        (worker,) = (child for child in psutil.Process().children() if "worker" in " ".join(child.cmdline()))
        assert worker.num_fds() < 200
    assert len(tids) > 30


@pytest.mark.parametrize("limit", ["--nofile=64", "--memlock=65536"])
def test_tight_limits_lose_no_thread(behaviours, limit):
    root("for perf events")
    with ready(behaviours, "spin", 60) as target:
        # The kernel's allowance for rings is shared by all processes of one real user, so this one has its own.
        limited = [tool("prlimit"), limit, *without("ipc_lock"), "--ruid=64123"]
        threads = all_caught(target.pid, wrapper=limited)
    assert len({thread["tid"] for thread in threads if thread["complete"]}) == 61


def test_a_library_loaded_where_another_was_gets_its_own_names(behaviours, tmp_path):
    with ready(behaviours, "plugins") as target, closing(NativeDumper(Target(target.pid), SamplerOptions())) as dumper:
        dumper.sweep()
        for name in ("first", "later"):
            print(build("plugin", tmp_path / name, "-shared", "-fPIC", f"-DNAME={name}"), file=target.stdin, flush=True)
            until(lambda name=name: name in names_in(dumper.sweep()), "the library's frame", timeout=5)
            target.send_signal(signal.SIGUSR1)
            target.stdout.readline()


def test_samples_taken_before_the_target_ended_are_kept(behaviours):
    with ready(behaviours, "idle", 1) as target:
        command = [DBTOP, "pmp", "-p", target.pid, "-i", "1000", "-s", "0.05"]
        with running(*command, stderr=subprocess.PIPE) as pmp:
            until(lambda: psutil.Process(pmp.pid).children(), "the worker")
            worker = psutil.Process(pmp.pid).children()[0]
            until(lambda: worker.num_ctx_switches().voluntary > 20, "some sweeps")
            target.kill()
            out, err = pmp.communicate()
    assert pmp.returncode == 1
    assert "main" in out
    assert "is not running" in err


def test_a_reused_pid_is_not_the_target(behaviours):
    root("to choose a pid")
    with ready(behaviours, "idle", 1) as first:
        dumper = NativeDumper(Target(first.pid), SamplerOptions())
        dumper.sweep()
    with closing(dumper):
        for _ in range(20):
            Path("/proc/sys/kernel/ns_last_pid").write_text(str(first.pid - 1))
            with ready(behaviours, "idle", 1) as second:
                if second.pid == first.pid:
                    with pytest.raises(DbtopError, match="is not running"):
                        dumper.sweep()
                    return
    pytest.fail("the pid could not be reused")


def test_the_worker_ends_with_a_killed_dbtop(behaviours):
    with ready(behaviours, "idle", 1) as target, running(DBTOP, "pmp", "-p", target.pid, "-i", "9", "-s", "9") as pmp:
        (worker,) = until(psutil.Process(pmp.pid).children, "the worker")
        pmp.kill()
        until(lambda: not worker.is_running() or worker.status() == "zombie", "the worker to end", timeout=5)


def test_a_locked_memory_map_falls_back_to_kernel_state_and_recovers(behaviours):
    with LoopDisk(32) as disk:
        (disk.mount / "page").write_bytes(bytes(4096))
        with (
            ready(behaviours, "fault", disk.mount / "page") as target,
            closing(NativeDumper(Target(target.pid), SamplerOptions())) as dumper,
        ):
            with disk.frozen():
                print(file=target.stdin, flush=True)
                until(lambda: thread_states(target.pid).count("D") == 2, "two stuck threads")
                stuck = [dumper.sweep() for _ in range(3)]
                assert sum("python" in c.name() and c.status() != "zombie" for c in psutil.Process().children()) == 1
                assert "only kernel state" in dbtop("pmp", "-p", target.pid, status=1).stderr
            for sweep in stuck:
                assert "only kernel state" in sweep.notes[0]
                assert [t.kernel.state for t in sweep.threads].count("D") == 2
            until(lambda: "main" in names_in(dumper.sweep()), "stacks to come back")


def test_without_ptrace_rights_states_are_given_and_the_capability_named(behaviours):
    root("to drop a capability")
    with ready(behaviours, "idle", 2) as target:
        asleep(target)
        (sweep,) = sweeps(target.pid, wrapper=without("sys_ptrace"), status=1)
    assert "CAP_SYS_PTRACE" in sweep["notes"][0]
    assert [(t["state"], t["complete"], t["frames"]) for t in sweep["threads"]] == [("S", False, [])] * 3


def test_without_perfmon_running_threads_are_caught_in_user_mode(behaviours):
    root("to drop a capability")
    with ready(behaviours, "spin", 2) as target:
        (sweep,) = sweeps(target.pid, wrapper=without("perfmon", "sys_admin", "checkpoint_restore"))
    spinning = [functions(thread)[:1] for thread in sweep["threads"][1:]] == [["spin"], ["spin"]]
    assert spinning or "perf_event_paranoid" in sweep["notes"][0]  # Some kernels allow no unprivileged event.


def test_a_low_priority_is_warned_of(behaviours):
    with ready(behaviours, "idle", 1) as target:
        assert "low priority" in dbtop("pmp", "-p", target.pid, wrapper=["nice"]).stderr


def test_code_that_was_moved_to_anonymous_pages_is_still_the_programs(behaviours):
    with ready(behaviours, "copied", 2) as target:
        asleep(target)
        assert "r-xp 00000000 00:00 0 \n" in Path(f"/proc/{target.pid}/maps").read_text()
        threads = sweeps(target.pid)[0]["threads"]
    assert [functions(thread)[1] for thread in threads if thread["complete"]] == ["main", "idle", "idle"]


def test_a_wait_is_timed_on_a_kernel_whose_wait_channels_are_all_empty(behaviours, monkeypatch):
    read = Target.read
    monkeypatch.setattr(Target, "read", lambda self, tid, name: b"0" if name == "wchan" else read(self, tid, name))
    with ready(behaviours, "idle", 2) as process, closing(Target(process.pid)) as target:
        asleep(process)
        memory = Memory(process.pid)
        with closing(AddressSpace(target, memory)) as space:
            space.refresh()
            reader = BlockedReader(target, memory, Unwinder(space), 0, deep=False)
            first, second = reader.read(process.pid), reader.read(process.pid)
    assert (first.kernel.wchan, second.since) == (None, first.since)
