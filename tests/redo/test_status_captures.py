"""`dbtop replay` on saved SHOW ENGINE INNODB STATUS texts."""

import csv
import subprocess

import pytest

from lab.builds import program
from lab.commands import command
from lab.programs import dbtop, records

STATUS = """
=====================================
2024-03-01 {time} 0x7f INNODB MONITOR OUTPUT
=====================================
------------
TRANSACTIONS
------------
SELECT '
---
LOG
---
Log sequence number 1
Last checkpoint at  1
'
---
LOG
---
Log sequence number {lsn}
Log flushed up to   {lsn}
Pages flushed up to 3000000
Last checkpoint at  2000000
0 pending log flushes, 0 pending chkp writes
10 log i/o's done, 0.00 log i/o's/second
----------------------
BUFFER POOL AND MEMORY
----------------------
"""
LONE = STATUS.format(time="10:00:00", lsn=9_000_000)


@pytest.mark.parametrize(
    "saved",
    [
        LONE.encode(),
        f"mysql> show engine innodb status\\G\n  Type: InnoDB\nStatus: {LONE}\n1 row in set\n".replace(
            "\n", "\r\n"
        ).encode(),
        ("Type\tName\tStatus\nInnoDB\t\t" + LONE.replace("\n", "\\n") + "\n").encode(),
        "".join(f"    {line} \n" for line in LONE.splitlines()).encode("utf-16"),
    ],
    ids=["plain", "prompt-crlf", "batch", "indented-utf-16"],
)
def test_a_lone_text_gives_one_record_and_no_query_can_imitate_its_log(tmp_path, saved):
    (tmp_path / "status").write_bytes(saved)
    (record,) = records("replay", tmp_path / "status", "--redo-capacity", "96M")
    redo = record["redo"]
    assert (redo["lsn"], redo["checkpoint_age"], redo["modified_age"]) == (9_000_000, 7_000_000, 6_000_000)
    assert (redo["stall_at"], redo["write_rate"]) == (80826164 - 80826164 // 16, None)


def test_without_a_capacity_headroom_is_unknown_and_the_flag_is_named():
    result = dbtop("replay", "-", "--format", "json", input=LONE)
    assert ('"headroom_pct": null' in result.stdout, "--redo-capacity" in result.stderr) == (True, True)


def test_two_texts_give_a_rate():
    both = LONE + STATUS.format(time="10:00:20", lsn=9_400_000)
    assert [record["redo"]["write_rate"] for record in records("replay", "-", input=both)] == [None, 20_000]


@pytest.mark.parametrize("form", ["--batch", "--table", "--vertical", "--raw"])
def test_what_the_real_client_saves_gives_the_live_stall_line(server, form):
    client = [program(server.flavour, "mysql"), *server.flags, form, "-e", "SHOW ENGINE INNODB STATUS"]
    live = records(*server.flags, "--count", 1, "--interval", 0.1)[0]["redo"]
    (record,) = records(
        "replay", "-", "--redo-capacity", live["capacity"], input=subprocess.check_output(client, text=True)
    )
    assert record["redo"]["stall_at"] == live["stall_at"]
    assert record["redo"]["lsn"] == pytest.approx(live["lsn"], abs=10**6)


def test_third_party_texts(samples):
    with (samples / "innodb-status/expected.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert rows
    for row in rows:
        path = samples / "innodb-status" / row["file"]
        if row["lsn"] == "-":
            result = command("replay", path, "--format", "json")
            assert "LOG section" in (result.refusal or result.said) and '"lsn"' not in result.out
        else:
            (record,) = records("replay", path)
            expected = (int(row["lsn"]), int(row["lsn"]) - int(row["checkpoint_lsn"]))
            assert (record["redo"]["lsn"], record["redo"]["checkpoint_age"]) == expected, row
