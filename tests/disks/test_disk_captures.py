"""`dbtop replay` on pt-diskstats' files."""

import pytest

from lab.programs import dbtop, records
from lab.synthetic import EPOCH, INTEL_750, reading_second, running_totals

CAPTURE = "".join(
    f"TS {EPOCH + second}.000000000 2023-11-14 22:13:20\n 259 0 nvme0n1 {' '.join(map(str, totals))}\n"
    for second, totals in enumerate(running_totals(reading_second(*row) for row in INTEL_750.values()))
)


@pytest.mark.parametrize(
    "saved",
    [
        CAPTURE.encode(),
        CAPTURE.replace("\n", " \r\n\r\n").encode("utf-8-sig"),
        CAPTURE.encode("utf-16"),
        f"$ cat diskstats\n{CAPTURE}TS {EPOCH + 9}\n 259 0 nvme0n1 1 2 3 4".encode(),
    ],
    ids=["plain", "windows", "utf-16", "prompt-and-cut-short"],
)
def test_ways_of_saving_give_the_same_records(tmp_path, saved):
    (tmp_path / "capture").write_bytes(saved)
    disks = [record["disks"][0] for record in records("replay", tmp_path / "capture")]
    assert [disk["read_iops"] for disk in disks] == [row[0] for row in INTEL_750.values()]
    assert (disks[-1]["state"], disks[-1]["knee"]) == ("saturated", [16, 64])


def test_a_baseline_can_be_given():
    last = records("replay", "-", "--baseline", "nvme0n1=0.189", input=CAPTURE)[-1]
    assert last["disks"][0]["read_saturation"] == pytest.approx(10, abs=0.01)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("8 0 sda 1 2 3 4 5 6 7 8 9 10 11\n", "without a time"),
        ("".join(CAPTURE.splitlines(True)[:2]), "only one timed copy"),
        (CAPTURE + "TS noon\n", "line 13"),
        ("hello\n", "is not a dbtop recording"),
        ("", "is empty"),
    ],
)
def test_what_cannot_give_rates_says_why(text, cause):
    assert cause in dbtop("replay", "-", input=text, status=1).stderr


def test_third_party_captures(samples):
    folder = samples / "diskstats"
    first = records("replay", folder / "diskstats-005.txt")[0]
    assert first["disks"][0]["read_iops"] == pytest.approx(1426 / 1.014214, rel=1e-4)
    assert first["disks"][0]["read_await_ms"] == pytest.approx(561 / 1426, rel=1e-3)
    assert "cciss/c0d0" in [disk["name"] for disk in records("replay", folder / "diskstats-001.txt")[0]["disks"]]
    for name in ("node_exporter.txt", "procfs.txt", "pmp-cacti-001.txt"):
        assert "without a time" in dbtop("replay", folder / name, status=1).stderr
