"""Steadiness, chains and stack labels, on cases made by hand."""

import pytest

from dbtop.model.masking import masked
from dbtop.model.sample import (
    BlockedThread,
    ConnectionState,
    DiskReading,
    Filesystem,
    HostReading,
    IoLimit,
    ProcessReading,
    StatusReading,
    StorageReading,
    ThreadScan,
)
from dbtop.model.sessions import Session, SessionsReading
from dbtop.model.stacks.groups import GroupFilter, Tally
from dbtop.model.stacks.sweep import Frame, KernelState, Stack, StackDump, Thread
from dbtop.model.stacks.waits import wait_of
from dbtop.model.step import State, step
from lab.synthetic import (
    INTEL_750,
    disk_samples,
    reading_second,
    running_totals,
    sample_of,
    status_sample,
    ticks_of,
    with_more,
)


def causes(ticks):
    return [[finding.cause for finding in tick.findings] for tick in ticks]


def stack(text):
    return Stack(tuple(Frame(1, name) for name in text.split("<")))


@pytest.mark.parametrize(("pages", "expected"), [(379, ["buffer_pool"]), (32_000, [])])
def test_a_pool_that_turns_over_is_named_even_if_nobody_waits_for_a_free_page(pages, expected):
    def counters(second):
        pool = {"reads": 5800 * second, "read_requests": 70_000 * second, "wait_free": 0, "pages_total": pages}
        return {f"innodb_buffer_pool_{name}": value for name, value in pool.items()} | {"threads_running": 17}

    assert causes(ticks_of(status_sample(second, counters(second)) for second in range(5)))[-1] == expected


def test_known_stacks_still_count_once_a_long_tally_is_full():
    def sweep(names):
        threads = tuple(Thread(n, "t", n, KernelState("R")) for n in range(len(names)))
        return StackDump(1, "native", 0, threads, tuple(map(stack, names)))

    tally = Tally([sweep(["hot"]), sweep([f"rare{n}" for n in range(20_001)]), sweep(["hot", "hot"])])
    assert [(row.samples, row.group.path) for row in tally.rows(GroupFilter())[0][:2]] == [
        (3, ("hot",)),
        (2, ("[other stacks]",)),
    ]


def test_a_blip_raises_nothing_and_a_dropout_clears_nothing():
    full = [0, 1, 0, 0, 0, 1, 1, 0, 1, 0, 0, 1, 0, 0, 0, 0]
    samples = [
        status_sample(at, {"threads_connected": 10 * is_full}, {"max_connections": "10"})
        for at, is_full in enumerate(full)
    ]
    assert [bool(found) for found in causes(ticks_of(samples))] == [False] * 6 + [True] * 9 + [False]


def test_lost_progress_without_evidence_is_unknown_and_starts_the_sampler():
    state, questions, seen = State(), 0, []
    for at in range(40):
        questions += 1000 if at < 10 else 0
        state, tick, wants = step(
            state, status_sample(at, {"questions": questions, "threads_running": 2 if at < 10 else 9})
        )
        seen.append((causes([tick])[0], wants.stacks))
    assert (seen[9], seen[10], seen[39]) == (([], False), ([], True), (["unknown"], True))


def test_clients_that_left_are_no_stall():
    samples = [status_sample(at, {"questions": 1000 * min(at, 10), "threads_running": 1}) for at in range(20)]
    assert not any(causes(ticks_of(samples)))


@pytest.mark.parametrize(("qps", "found"), [(20_000, []), (10, ["cpu_saturated"])])
def test_full_cores_are_a_finding_only_if_queries_are_slow(qps, found):
    samples = [
        status_sample(
            at,
            {"questions": qps * at, "threads_running": 9},
            host=HostReading(at, "db", 2, 200 * at, 200 * at),
            process=ProcessReading(at, 7, cpu_s=2.0 * at, cpu_limit=2, scan=ThreadScan(at, 8)),
        )
        for at in range(6)
    ]
    assert causes(ticks_of(samples))[-1] == found


@pytest.mark.parametrize(("count", "begins"), [(9, "9 connections"), (900, "About 900 connections")])
def test_full_cores_name_a_crowds_statement_without_masking_each_call(count, begins):
    def sample(at):
        calls = (Session(n, "app", "web", None, "Query", 0, "executing", f"SELECT {at}{n}") for n in range(count))
        return status_sample(
            at,
            {"questions": 10 * at, "threads_running": count},
            host=HostReading(at, "db", 2, 200 * at, 200 * at),
            process=ProcessReading(at, 7, cpu_s=2.0 * at, cpu_limit=2, scan=ThreadScan(at, 8)),
            sessions=SessionsReading(at, tuple(calls)),
        )

    masked.cache_clear()
    (finding,) = ticks_of(map(sample, range(6)))[-1].findings
    assert f'{begins} in "SELECT ?".' in finding.evidence
    assert masked.cache_info().misses <= 6 * 50


@pytest.mark.parametrize(
    ("depth", "own_bytes_per_s", "running", "is_found"),
    [
        pytest.param(256, 10**7, 0, True, id="short waits that no glance catches"),
        pytest.param(256, 16384, 1, True, id="starved"),
        pytest.param(256, 16384, 0, False, id="idle"),
        pytest.param(256, 0, 1, False, id="working from memory"),
        pytest.param(64, 10**7, 1, True, id="another's long queue, short of saturated"),
        pytest.param(64, 2 * 10**9, 1, False, id="its own long queue"),
        pytest.param(16, 10**7, 1, False, id="below the knee"),
    ],
)
def test_a_loaded_device_is_a_finding_only_if_it_holds_the_server_up(depth, own_bytes_per_s, running, is_found):
    seconds = [reading_second(*INTEL_750[each]) for each in (1, *[depth] * 4)]
    layout = StorageReading(0, (Filesystem("/", "xfs", ("data",), ("nvme0n1",)),))
    samples = [
        status_sample(
            at,
            {"questions": 2000 * at, "threads_running": 1 + running},
            disks=sample.latest(DiskReading),
            storage=layout,
            process=ProcessReading(at, 7, io_bytes=own_bytes_per_s * at, scan=ThreadScan(at, 0)),
        )
        for at, sample in enumerate(disk_samples(running_totals(seconds)))
    ]
    assert causes(ticks_of(samples))[-1] == ["disk_saturated"] * is_found


@pytest.mark.parametrize(
    ("rate", "order"), [(10**5, ["disk_saturated", "redo_full"]), (10**8, ["redo_full", "disk_saturated"])]
)
def test_full_redo_leads_to_the_device_unless_the_log_is_plainly_too_small(rate, order):
    seconds = [reading_second(*INTEL_750[depth]) for depth in (1, *[256] * 5)]
    layout = StorageReading(0, (Filesystem("/", "xfs", ("data",), ("nvme0n1",)),))
    samples = []
    for at, sample in enumerate(disk_samples(running_totals(seconds))):
        lsn = 2**32 + rate * at
        counters = {
            "innodb_lsn_current": lsn,
            "innodb_lsn_last_checkpoint": lsn - 8 * 10**8,
            "innodb_checkpoint_max_age": 8 * 10**8,
        }
        status = StatusReading(at, counters, {"innodb_log_file_size": str(10**9)})
        samples.append(with_more(sample, ConnectionState("ok"), status, layout))
    findings = ticks_of(samples)[-1].findings
    assert [finding.cause for finding in findings] == order
    assert "because flushing waits on nvme0n1" in findings[order.index("redo_full")].summary


def test_a_frozen_writer_rules_out_temporary_tables_at_first_sight():
    writer = BlockedThread(8, "ib_log_writer", KernelState("D", "pwrite64", "percpu_rwsem_wait", "/redo"))
    wants = [step(State(), sample_of(0, ProcessReading(0, 7, scan=ThreadScan(0, 0, b))))[2] for b in ((), (writer,))]
    assert [want.storage_suspect for want in wants] == [False, True]


@pytest.mark.parametrize(
    ("frames", "kernel", "wait"),
    [
        ("pthread_cond_wait<os_event::wait_time_low<log_writer", ("S", "futex"), "idle"),
        ("pwrite64<os_file_io<log_writer", ("D", "pwrite64"), "disk write"),
        ("os_event::wait_low<log_write_up_to<buf_flush_page_coordinator_thread", ("S", "futex"), "log flush"),
        (
            "poll<vio_io_wait<vio_read<m+0x1<my_net_read_packet_reallen<my_net_read_packet<do_command",
            ("S", "poll"),
            "idle",
        ),
        ("poll<vio_io_wait<vio_write<net_real_write<do_command", ("S", "poll"), "network"),
        ("pthread_cond_wait<net_real_write<net_flush<do_command", ("S", "futex"), "log flush"),
        ("pthread_cond_wait<m+0x1<start_thread", ("S", "futex"), "idle"),
        ("pthread_cond_wait<m+0x1<m+0x2<m+0x3<start_thread", ("S", "futex"), "in futex"),
        ("nanosleep<log_free_check_wait<row_upd", ("S", "clock_nanosleep"), "redo space"),
        ("nanosleep<log_free_check_wait<row_upd", ("R",), "CPU"),
        ("MDL_wait::timed_wait<MDL_context::acquire_lock<ha_commit_trans", ("S", "futex"), "global lock"),
        ("pwrite64<log_writer", ("D", "pwrite64", "percpu_rwsem_wait", "/redo"), "frozen fs"),
        ("clone3<pthread_create", ("D", "clone3", "percpu_rwsem_wait"), "in kernel"),
    ],
)
def test_stacks_are_labelled_by_their_wait(frames, kernel, wait):
    assert wait_of(stack(frames), KernelState(*kernel)) == wait


def test_a_lone_leader_stays_in_view_among_many_victims():
    stacks = (*(stack(f"log_write_up_to<caller{n}") for n in range(30)), stack("wait_for_free_space<my_write"))
    threads = tuple(Thread(n, "connection", n % 30, KernelState("S")) for n in range(300))
    tally = Tally([StackDump(0, "native", 0, (*threads, Thread(999, "leader", 30, KernelState("S"))), stacks)])
    assert "disk space" in [row.group.wait for row in tally.rows(GroupFilter())[0][:4]]
    assert [row.samples for row in tally.rows(GroupFilter("thread:lead state:s"))[0]] == [1]


def listing(at, *sessions, **more):
    return SessionsReading(at, tuple(Session(n + 1, *session) for n, session in enumerate(sessions)), **more)


def test_a_lagging_replica_is_no_stall():
    applier = ("system user", "", None, "Query", 600, "waiting for handler commit", None)
    samples = [status_sample(at, {"threads_running": 3}, sessions=listing(at, applier, applier)) for at in range(8)]
    assert not any(causes(ticks_of(samples)))


def test_a_long_statement_that_waits_for_a_moment_is_no_stall():
    alter = ("dba", "", None, "Query", 3600, "Waiting for table metadata lock", "ALTER TABLE t FORCE")
    samples = [
        status_sample(at, {"threads_running": 2}, sessions=listing(at, alter, has_idle=at > 0)) for at in range(3)
    ]
    ticks = ticks_of(samples)
    assert (causes(ticks), ticks[-1].findings[0].duration_s) == ([[], ["metadata_lock"], ["metadata_lock"]], 1)


def test_the_lowest_of_stacked_devices_is_blamed():
    layout = StorageReading(0, (Filesystem("/", "xfs", ("data",), ("dm-0", "sdb")),))
    hung = dict.fromkeys(("sdb", "dm-0"), (1,) * 17)
    ticks = ticks_of(sample_of(at, DiskReading(at, hung), layout) for at in range(4))
    assert ticks[-1].findings[0].summary.startswith("Device sdb (data) is hung")


def on_a_disk(seconds, *, is_blocked, running=1, limit=None):
    """The causes of the last tick."""
    writer = BlockedThread(8, "mysqld", KernelState("D", "fsync", "io_schedule", "/data/ibdata1"), runs=1)
    filesystems = (Filesystem("/", "xfs", ("data",), ("nvme0n1",)),)
    samples = [
        status_sample(
            at,
            {"questions": 2000 * at, "threads_running": 1 + running},
            disks=sample.latest(DiskReading),
            storage=StorageReading(at, filesystems, (limit,) if limit else ()),
            process=ProcessReading(at, 7, scan=ThreadScan(at, 0, (writer,) * is_blocked)),
        )
        for at, sample in enumerate(disk_samples(running_totals(seconds)))
    ]
    return causes(ticks_of(samples))[-1]


@pytest.mark.parametrize("is_blocked", [False, True])
@pytest.mark.parametrize("overtaking", [0, 1])
def test_requests_that_stay_in_flight_are_a_hang_only_if_the_server_waits(is_blocked, overtaking):
    held, nothing = (0,) * 8 + (32,) + (0,) * 8, (0,) * 17
    seconds = [held, nothing, reading_second(overtaking, 1, 0, 0), *[nothing] * 9]
    assert on_a_disk(seconds, is_blocked=is_blocked, running=0) == ["disk_hung"] * is_blocked


@pytest.mark.parametrize(
    ("file", "is_blocked", "found"),
    [
        ("blkio.throttle.write_iops_device", True, 1),
        ("blkio.throttle.write_iops_device", False, 0),
        ("io.max", True, 0),
    ],
)
def test_a_neighbour_at_the_same_limit_does_not_make_the_server_throttled(file, is_blocked, found):
    writing = (0, 0, 0, 0, 500, 0, 16000, 50, 0, 50, 50, *[0] * 6)
    seen = on_a_disk([writing] * 4, is_blocked=is_blocked, limit=IoLimit("nvme0n1", "wiops", 500, 7, file))
    assert seen.count("io_throttled") == found
