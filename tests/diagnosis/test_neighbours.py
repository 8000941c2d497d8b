"""Finding the other process that takes the server's CPU or disk."""

import sys
import time

from dbtop.collectors.process.neighbours import NeighboursReader
from lab.disks import LoopDisk, fio_command
from lab.needs import until
from lab.programs import ready, running


def test_the_process_that_takes_the_cpu_is_found_unless_it_is_the_server(behaviours):
    reader = NeighboursReader()
    with ready(behaviours, "spin", 2) as hog:
        assert reader.read(server=0) is None
        time.sleep(0.5)
        assert (hog.pid, "behaviours") in [(n.pid, n.name) for n in reader.read(server=0).busiest if n.cores > 0.1]
        assert hog.pid not in [neighbour.pid for neighbour in reader.read(server=hog.pid).busiest]


def test_a_readers_rate_is_what_it_was_told_to_read():
    def rates():
        reading = reader.read(server=0)
        return [n.io_bytes_per_s / 16384 for n in (reading.busiest if reading else ()) if n.pid == fio.pid]

    reader = NeighboursReader()
    with LoopDisk(64) as disk, running(*fio_command(disk.mount / "file", 1, "--rate_iops=500", size="8M")) as fio:
        until(lambda: any(450 < rate < 550 for rate in rates()), "500 reads a second", pause=1)


def test_dbtops_own_helpers_are_no_neighbours():
    reader = NeighboursReader()
    with running(sys.executable, "-c", "while True: pass") as helper:
        reader.read(server=0)
        time.sleep(0.3)
        assert helper.pid not in [neighbour.pid for neighbour in reader.read(server=0).busiest]
