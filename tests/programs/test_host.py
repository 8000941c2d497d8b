"""The box's figures, against psutil's."""

import psutil
import pytest

from dbtop.collectors.process.host import read_host


def totals():
    cpu, swap = psutil.cpu_times(), psutil.swap_memory()
    links = [link for name, link in psutil.net_io_counters(pernic=True, nowrap=False).items() if name != "lo"]
    busy = cpu.user + cpu.nice + cpu.system + cpu.irq + cpu.softirq + cpu.steal
    moved = sum(link.bytes_recv for link in links), sum(link.bytes_sent for link in links)
    return [round(100 * seconds) for seconds in (busy, cpu.steal)] + [swap.sin, swap.sout, *moved]


def test_its_counters_lie_between_two_of_psutils():
    before, host, after = totals(), read_host(), totals()
    own = [host.cpu_busy, host.cpu_stolen, *host.swapped_bytes, *host.network_bytes]
    assert all(first <= figure <= last for first, figure, last in zip(before, own, after, strict=True)), own
    assert host.cpu_total > host.cpu_busy


def test_its_memory():
    host, memory = read_host(), psutil.virtual_memory()
    assert (host.memory_bytes[1], host.swap_bytes[1]) == (memory.total, psutil.swap_memory().total)
    assert host.memory_bytes[0] == pytest.approx(memory.available, abs=memory.total / 10)
