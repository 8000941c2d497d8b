"""Small files of the kinds that people paste into tickets, each also as other people would have saved it."""

import random

import pytest

from lab.commands import command, replayed

WAYS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "shell": lambda text: f"[root@db1 ~]# cat saved 2\n{text}[root@db1 ~]# ",
    "mysql": lambda text: f"mysql> show it\\G\n{text}1 row in set (0.00 sec)\n",
    "blank": lambda text: "\n\n" + text.replace("\n", "\n\n"),
    "quoted": lambda text: "".join(f"> {line}" for line in text.splitlines(True)),
    "journal": lambda text: "".join(f"Mar 04 05:06:07 db1 mysqld[7]: {line}" for line in text.splitlines(True)),
}


def threads(result):
    return [thread for sweep in result.records for thread in sweep["threads"]]


def waits(result):
    return [(thread["wait"], thread["count"]) for thread in threads(result)]


def is_core_dump(result):
    (thread,) = threads(result)
    named = [(frame["function"], frame["module"]) for frame in thread["frames"][1:3]]
    return (thread["tid"], thread["wait"], named) == (
        701,
        "metadata lock",
        [("MDL_wait::timed_wait", "mariadbd"), (None, "mariadbd")],
    )


def has_the_queue(result):
    return [(disk["name"], disk["queue"]) for record in result.records for disk in record["disks"]] == [("sda", 60.9)]


def redo(result):
    return [(record["redo"]["lsn"], record["redo"]["checkpoint_age"]) for record in result.records]


CHECKS = {
    "status-hung.txt": ("report", lambda r: "2 waits of over 300 s on TRX_SYS" in r.out),
    "status-semaphores-only.txt": ("report", lambda r: "2 waits of over 300 s on TRX_SYS" in r.out),
    "status-as-stacks.txt": ("pmp", lambda r: "an InnoDB status. Read it with `dbtop replay`" in r.refusal),
    "processlist-as-stacks.txt": ("pmp", lambda r: not r.out and "no stacks, but a process list" in r.refusal),
    "status-log-prefix.txt": ("replay json", lambda r: redo(r) == [(9_000_000, 1_000_000)]),
    "pmp-rows.txt": ("pmp json", lambda r: waits(r) == [("row lock", 12), ("idle", 3)]),
    "coredumpctl.txt": ("pmp json", is_core_dump),
    "errorlog-backtrace.txt": ("pmp json", lambda r: [len(thread["frames"]) for thread in threads(r)] == [4]),
    "perf-script.txt": ("pmp", lambda r: r.out == "      1 rec_get_offsets,row_search_mvcc,start_thread\n"),
    "gdb-current-frame.txt": ("pmp", lambda r: r.out == "      1 select,handle_connections_sockets,main\n"),
    "iostat-x.txt": ("replay json", has_the_queue),
    "sar-d.txt": ("replay json", has_the_queue),
    "processlist-table.txt": ("report", lambda r: "(global_lock)" in r.out),
    "diskstats-partition.txt": ("report", lambda r: "| sda |" in r.out and "sda1" not in r.out),
    "wait-commit-order.txt": ("pmp json", lambda r: waits(r) == [("commit order", 1)]),
    "wait-user-lock.txt": ("pmp json", lambda r: waits(r) == [("user lock", 1)]),
    "wait-checkpoint-lock.txt": ("pmp json", lambda r: waits(r) == [("checkpoint", 1)]),
    "wait-galera.txt": ("pmp json", lambda r: waits(r) == [("Galera", 1)] * 3),
    "wait-rocksdb.txt": ("pmp json", lambda r: waits(r) == [("RocksDB write stall", 1)]),
    "wait-assorted.txt": ("pmp json", lambda r: len({*waits(r)} - {("other", 1)}) == 5),
    "wait-which-mutex.txt": (
        "pmp json",
        lambda r: [t["wait_detail"][:7] for t in threads(r)] == ["dict_sy", "trx_sys"],
    ),
    "idle-as-other.txt": ("pmp json", lambda r: waits(r) == [("idle", 1)] * 7),
}


def run(words, path):
    name, *form = words.split()
    return command(name, path, *(["--format", *form] if form else ()))


@pytest.mark.parametrize("name", CHECKS)
def test_it_is_read_rightly_however_it_was_saved(samples, tmp_path, name):
    (words, is_right), text, path = CHECKS[name], (samples / "reports" / name).read_text(), tmp_path / name
    path.write_text(text)
    assert is_right(plain := run(words, path)), plain
    for way, saved in WAYS.items():
        if not (name == "status-log-prefix.txt" and way in ("quoted", "journal")):
            path.write_bytes(saved(text).encode())
            assert run(words, path)[::2] == plain[::2], way


def test_a_folder_gives_one_report_of_all_its_files(samples):
    report = command("report", samples / "reports/stalk-folder").out
    assert "| sda |" in report and "age 977 KiB" in report and "does not prove the server healthy" in report
    assert len({record["time"] for record in replayed(samples / "reports/stalk-folder")}) == 3


@pytest.mark.parametrize("name", [name for name, (words, _) in CHECKS.items() if "as-stacks" not in name])
def test_the_other_command_names_the_right_one(samples, name):
    is_dump = CHECKS[name][0].startswith("pmp")
    refusal = command("report" if is_dump else "pmp", samples / "reports" / name).refusal
    assert ("`dbtop pmp`" if is_dump else "`dbtop replay`") in refusal


def test_skipped_lines_are_counted(samples, tmp_path):
    for name, words in (("iostat-x.txt", "replay"), ("gdb-current-frame.txt", "pmp")):
        (tmp_path / name).write_text("Hello,\nthis is it:\n" + (samples / "reports" / name).read_text())
        assert "kipped 2 lines" in run(words, tmp_path / name).said


def test_any_mix_of_their_lines_gives_a_report_or_a_refusal(samples, tmp_path):
    chance, texts = random.Random(1), [path.read_text() for path in sorted((samples / "reports").glob("*.txt"))]
    for _ in range(300):
        lines = [line for text in chance.sample(texts, 3) for line in text.splitlines() if chance.random() < 0.9]
        for n in chance.sample(range(len(lines)), min(2, len(lines))):
            at = chance.randrange(len(lines[n]) + 1)
            lines[n] = lines[n][:at] + chance.choice(["", "9" * 25, "|", "\t", "-1", "٣", lines[n][at + 1 :]])
        (tmp_path / "mix").write_text("\n".join(lines))
        for words in ("report html", "pmp json"):
            result = run(words, tmp_path / "mix")
            assert (result.refusal or result.out) and " failed (" not in result.out + result.said, lines
