"""iostat's and sar's reports, new and old."""

import os
import subprocess

import pytest

from lab.commands import command, replayed
from lab.disks import LoopDisk, fio_command
from lab.needs import tool, until
from lab.programs import running

NEW = """Linux 6.1.0 (db1) \t03/04/2025 \t_x86_64_\t(2 CPU)
03/04/2025 11:59:58 PM
Device r/s rkB/s rrqm/s %rrqm r_await rareq-sz w/s wkB/s wrqm/s %wrqm w_await wareq-sz aqu-sz %util
sda 1.00 4.00 0.00 0.00 1.00 4.00 1.00 4.00 0.00 0.00 1.00 4.00 0.01 1.00
03/05/2025 12:00:08 AM
avg-cpu:  %user   %nice %system %iowait  %steal   %idle
           1.00    0.00    1.00   50.00    0.00   48.00
Device r/s rkB/s rrqm/s %rrqm r_await rareq-sz w/s wkB/s wrqm/s %wrqm w_await wareq-sz aqu-sz %util
sda 0.30 4.80 0.00 0.00 20.00 16.00 300.00 4800.00 0.00 0.00 20.00 16.00 6.01 97.50
sda1 0.30 4.80 0.00 0.00 20.00 16.00 300.00 4800.00 0.00 0.00 20.00 16.00 6.01 97.50
"""
OLD = """Device: rrqm/s wrqm/s r/s w/s rsec/s wsec/s avgrq-sz avgqu-sz await svctm %util
sda
   0.00 0.00 0.30 300.00 9.60 9600.00 32.00 6.01 20.00 3.25 97.50
"""
MEGABYTES = """Device: rrqm/s wrqm/s r/s w/s rMB/s wMB/s avgrq-sz avgqu-sz await r_await w_await svctm %util
sda 0,00 0,00 0,30 300,00 0,00 4,69 32,00 6,01 20,00 20,00 20,00 3,25 97,50
"""
OLD_SAR = """23:59:58 DEV tps rd_sec/s wr_sec/s avgrq-sz avgqu-sz await svctm %util
00:00:08 dev8-0 300.30 9.60 9600.00 32.00 6.01 20.00 3.25 97.50
Average: dev8-0 300.30 9.60 9600.00 32.00 6.01 20.00 3.25 97.50
"""
FIGURES = {"read_iops": 0.3, "write_iops": 300, "write_bytes_per_s": 4_915_200, "write_await_ms": 20, "queue": 6.01}


@pytest.mark.parametrize("text", [NEW, NEW.replace(".", ","), OLD, MEGABYTES, OLD_SAR])
def test_old_and_new_columns_give_the_same_figures(tmp_path, text):
    (tmp_path / "saved").write_text(text)
    result = command("replay", tmp_path / "saved", "--format", "json")
    ((disk,),) = (record["disks"] for record in result.records)
    assert {name: disk[name] for name in FIGURES} == pytest.approx(FIGURES, rel=0.002)
    assert (disk["name"], disk["util_pct"], "Skipped" in result.said) == ("sda", 97.5, False)


def test_files_are_joined_by_their_times(tmp_path):
    (tmp_path / "iostat").write_text(NEW)
    (tmp_path / "sar").write_text(OLD_SAR.replace("23:59:58", "00:00:08").replace("00:00:08 dev", "00:00:18 dev"))
    status = "2025-03-05 00:00:09 0x7f INNODB MONITOR OUTPUT\nLog sequence number 9\nLast checkpoint at 5\n"
    (tmp_path / "status").write_text(status)
    first, second = replayed(tmp_path)
    assert (first["redo"]["lsn"], first["disks"][0]["queue"], second["time"] - first["time"]) == (9, 6.01, 10)


def test_a_report_without_queues_names_the_flag(tmp_path):
    (tmp_path / "saved").write_text("Device tps kB_read/s kB_wrtn/s kB_read kB_wrtn\nsda 1.00 2.00 3.00 4 5\n")
    assert "iostat -x" in command("replay", tmp_path / "saved").refusal


@pytest.mark.parametrize(
    ("column", "lacking"),
    [("%util", "utilization"), ("w_await", "latency"), ("aqu-sz", "queue"), ("w/s", "requests"), ("rkB/s", "bytes")],
)
def test_a_column_that_was_cut_out_is_not_taken_for_zero(tmp_path, column, lacking):
    rows = [line.split() for line in NEW.splitlines()[-3:]]
    place = rows[0].index(column)
    (tmp_path / "saved").write_text("".join(" ".join(row[:place] + row[place + 1 :]) + "\n" for row in rows))
    assert f"lacks columns for {lacking}." in command("replay", tmp_path / "saved").refusal


def test_the_real_tools_agree_with_copies_of_diskstats(tmp_path):
    tools = {
        "iostat": [tool("iostat"), "-xt", "2", "2"],
        "human": [tool("iostat"), "-xy", "--human", "2", "1"],
        "split": [tool("iostat"), "-xhy", "2", "1"],
        "short": [tool("iostat"), "-xsy", "2", "1"],
        "sar": [tool("sar"), "-d", "2", "1"],
        "copies": ["sh", "-c", "for n in 2 0; do date '+TS %s.%N'; cat /proc/diskstats; sleep $n; done"],
    }
    with LoopDisk(100) as disk, running(*fio_command(disk.device, 1, "--rate_iops=200", size="50M")):
        until(lambda: int(open(f"/sys/block/{disk.name}/stat").read().split()[0]) > 400, "the load")  # noqa: SIM115
        environment = os.environ | {"LC_ALL": "C"}
        started = {
            name: subprocess.Popen(words, stdout=subprocess.PIPE, env=environment) for name, words in tools.items()
        }
        for name, process in started.items():
            (tmp_path / name).write_bytes(process.communicate()[0])
    for name in tools:
        (found,) = (each for each in replayed(tmp_path / name)[-1]["disks"] if each["name"] == disk.name)
        moved = found["read_bytes_per_s"] + found["write_bytes_per_s"]
        assert (found["read_iops"] + found["write_iops"], moved) == pytest.approx((200, 200 << 14), rel=0.1), name
