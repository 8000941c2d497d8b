"""Single requests' latencies. benchmarks/tails.py has the figures for a fast device."""

import random
import statistics
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dbtop.collectors.disks.thinning import Traffic, thinning_for
from dbtop.collectors.disks.tracer import Pairs
from dbtop.model.disks.latencies import bucket_of, percentile_ms, summed
from lab.disks import LoopDisk, slow_disk
from lab.programs import NO_SERVER, dbtop, records, without
from lab.tails import fio, percentiles_of, seen_during


@pytest.mark.parametrize("direction", ["read", "write"])
def test_at_a_queue_of_one_the_median_is_fios(direction):
    with slow_disk() as name:
        theirs, (p50, p99), _ = seen_during(name, direction, partial(fio, f"/dev/{name}", 1, 3, f"rand{direction}"))
    assert p50 == pytest.approx(percentiles_of(theirs)[0], rel=0.2)
    assert p50 <= p99 <= 1.2 * theirs["clat_ns"]["max"] / 1e6


def test_percentiles_include_the_wait_in_the_schedulers_queue():
    with slow_disk() as name:
        # The device takes 128 requests, and the scheduler holds the others.
        Path(f"/sys/block/{name}/queue/scheduler").write_text("mq-deadline")
        Path(f"/sys/block/{name}/queue/nr_requests").write_text("512")
        theirs, (p50, _), _ = seen_during(name, "write", partial(fio, f"/dev/{name}", 256, 4, "randwrite"))
    assert p50 == pytest.approx(percentiles_of(theirs)[0], rel=0.2)


def test_a_flood_is_thinned_and_what_was_dropped_before_is_told():
    with LoopDisk(300) as disk:
        *_, seen = seen_during(disk.name, "read", partial(fio, disk.device, 64, 5))
    last = next(found for found in seen[-1]["disks"] if found["name"] == disk.name)
    assert last["read_iops"] / 8000 < last["traced_one_in"] < last["read_iops"] / 200
    assert seen[0]["dropped_disk_events"] > 0 == seen[-1]["dropped_disk_events"]


def test_it_is_off_without_the_profile_and_doctor_says_why_it_is_denied():
    assert records(*NO_SERVER, "--count", 2, "--sample-rate", 0)[-1]["dropped_disk_events"] is None
    wrapper = without("sys_admin", "perfmon")
    assert records(*NO_SERVER, "--count", 2, wrapper=wrapper)[-1]["dropped_disk_events"] is None
    said = " ".join(dbtop("doctor", *NO_SERVER, status=1, wrapper=wrapper).stdout.split())
    assert "There is no p99. The block tracepoints are denied. Root here lacks CAP_PERFMON" in said


@given(st.floats(0, 10), st.floats(0.01, 2), st.integers())
def test_percentiles_are_within_a_bucket(centre, spread, seed):
    chance = random.Random(seed)
    times = [2000 + round(1e4 * chance.lognormvariate(centre, spread)) for _ in range(1000)]
    histogram = summed({bucket_of(each): 1} for each in times)
    for share in (0.5, 0.99):
        assert percentile_ms(histogram, share) == pytest.approx(sorted(times)[round(1000 * share) - 1] / 1e6, rel=0.2)


@given(st.lists(st.integers(1, 500_000), min_size=1, max_size=40), st.sampled_from([1, 8, 32, 1024]))
def test_thinning_keeps_to_the_budget_whatever_the_alignment(requests, sectors):
    traffic = {device: Traffic(count, count * sectors) for device, count in enumerate(requests)}
    thinning = thinning_for(traffic, 1200)
    assert min(sum(requests), 200) <= thinning.traced(traffic) <= max(1200, sum(requests) / 2000)
    busiest = requests.index(max(requests))
    kept = statistics.mean(thinning.keeps(busiest, n * sectors) for n in range(8 * thinning.one_in(busiest)))
    assert kept == 1 / thinning.one_in(busiest)


def test_only_whole_reads_and_writes_are_timed():
    pairs = Pairs(complete=2, front_merge=3)
    pairs.add([(5, 8, 70, 8, b"R\0", 2), (10, 8, 64, 8, b"FW", 1), (11, 8, 0, 0, b"FF", 1), (12, 9, 64, 8, b"RA", 1)])
    pairs.add([(13, 8, 90, 8, b"DS", 1), (20, 8, 0, 0, b"FF", 2), (25, 8, 90, 8, b"DS", 2), (30, 8, 64, 8, b"WS", 2)])
    pairs.add([(31, 8, 64, 0, b"WS", 2), (52, 9, 64, 8, b"RA", 2)])
    assert (pairs.taken, pairs.pending) == ({8: ([20], []), 9: ([], [40])}, {})


def test_a_request_keeps_its_start_through_a_merge_and_never_takes_an_older_one():
    pairs = Pairs(complete=2, front_merge=3)
    pairs.add([(10, 8, 64, 8, b"W\0", 1), (12, 8, 56, 8, b"W\0", 3), (30, 8, 56, 16, b"W\0", 2)])
    # The first is swallowed by another request. The one that later grows to its sector was not traced.
    pairs.add([(40, 8, 200, 8, b"W\0", 1), (900, 8, 200, 8, b"W\0", 3), (910, 8, 200, 16, b"W\0", 2)])
    assert (pairs.taken, pairs.pending) == ({8: ([20], [])}, {})
