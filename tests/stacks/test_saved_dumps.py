"""Reading saved dumps, with pt-pmp as the oracle."""

import csv
import io
import re
import subprocess
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbtop.export.sweeps import dump_lines
from dbtop.importers.stacks.dumps import read_dump, read_lines
from dbtop.importers.stacks.gdb_lines import _any_frame, parse_frame
from dbtop.model.stacks.names import frame_label, stack_labels
from dbtop.model.stacks.sweep import Frame, Stack, StackDump, Thread
from lab.needs import tool
from lab.programs import DBTOP, ROOT, dbtop, ready, records

DATA = ROOT / "tests/data"
GDB = """\
Thread 2 (Thread 0x7f01 (LWP 12) "ib_log_writer"):
#0  0x00007f01 in poll () from /lib/libc.so.6
#1  0x00005501 in Log::write (this=0x1, text=0x2 "a) at b (", n=1) at /src/log.cc:10
#2  main () at /src/main.cc:3

Thread 1 (Thread 0x7f02 (LWP 11) "mysqld"):
#0  0x00007f01 in poll () from /lib/libc.so.6
#1  0x00005502 in ?? ()
"""
ROWS = "      1 poll(libc.so.6),Log::write(log.cc:10),main(main.cc:3)\n      1 poll(libc.so.6),::??\n"


CURRENT_FRAME = "#0  0x00007f01 in poll () from /lib/libc.so.6\n"


@pytest.mark.parametrize(
    "dump",
    [GDB + CURRENT_FRAME, CURRENT_FRAME + GDB + CURRENT_FRAME, f"{CURRENT_FRAME}#1  0x00005502 in ?? ()\n{GDB}"],
    ids=["after", "round", "a bt before"],
)
def test_what_gdb_repeats_of_its_current_thread_is_no_thread(dump):
    assert counts(dbtop("pmp", "-", input=dump).stdout) == counts(ROWS)


def counts(text):
    found = Counter()
    for line in text.splitlines():
        count, stack = line.split(None, 1)
        found[stack] += int(count)
    return found


def pt_pmp(*arguments):
    return counts(subprocess.check_output([tool("pt-pmp"), *arguments], text=True))


@pytest.mark.parametrize(
    ("frame", "label"),
    [
        ("pthread_cond_wait@@GLIBC_2.3.2 () from /lib64/libpthread.so.0", "pthread_cond_wait"),
        ("memcpy@GLIBC_2.2.5 () from /lib64/libc.so.6", "memcpy@GLIBC_2.2.5(libc.so.6)"),
        ("?? () from /lib64/libstdc++.so.6", "libstdc++::??(libstdc++.so.6)"),
        ("?? ()", "::??"),
        ("Foo<int>::bar(int, char*) const () from /usr/sbin/mariadbd", "Foo::bar(mariadbd)"),
        ("(anonymous namespace)::baz (x=1) at /src/a.cc:10", "::baz(a.cc:10)"),
        ("rel (x=1) at ./sql/c.cc:7", "rel"),
        ("avoid_const_table(THD*) ()", "avoid_const_table"),
        ("bool find<std::pair<int, long> >(int) [clone .cold] ()", "find"),
        ("void (anonymous namespace)::run<void (*)(int)>(int) ()", "::run"),
        ("Key::operator< (this=0x1, other=...) at /a.h:1", "Key::operator<(a.h:1)"),
        ("std::ostream& operator<< <char>(std::ostream&) ()", "operator<<"),
        ("operator new(unsigned long) () from /lib/libstdc++.so.6", "operator_new(libstdc++.so.6)"),
        ("Pool::start() const::{lambda()#1}::operator()() const ()", "Pool::start::{lambda#1}::operator"),
        ("non-virtual thunk to Item::val_int() ()", "Item::val_int"),
        ("name[abi:cxx11](int) () at /my files/x.cc:2", "name(x.cc:2)"),
        ("evil\x1b[2J ()", "evil?[2J"),
    ],
)
def test_frame_labels(frame, label):
    assert frame_label(parse_frame(f"#1  0x0000000000401000 in {frame}")) == label


def test_frames_without_addresses():
    assert frame_label(parse_frame("#3  <signal handler called>")) == "<signal-handler-called>"
    assert frame_label(parse_frame("#3  inl<a, b> (x=1) at /src/b.h:5")) == "inl(b.h:5)"
    assert frame_label(parse_frame("#9  0x0000000000000000 in ?? ()")) == "??"


@pytest.mark.parametrize(
    "saved",
    [
        GDB.encode(),
        GDB.replace("\n", "\r\n").encode("utf-8-sig"),
        GDB.encode("utf-16"),
        GDB.rstrip().replace("\n\n", "\n").encode(),
        "".join(f"    {line}  \n" for line in GDB.splitlines()).encode(),
        GDB.replace(", n=1) at", ",\n    n=1)\n    at").replace("() from", "()\n   from").encode(),
        GDB.replace(":10\n", ":10\n        local = {\n          at = 1\n        }\n").encode(),
        b"root@db:~# gdb -p 11\ncaf\xe9 2\n#0  0x01 in poll ()\n" + GDB.encode(),
        GDB.replace(" ", "\xa0").encode(),
        re.sub(r"(poll|/lib/libc.so.6|0x0000\w+)", "\x1b[33m\\1\x1b[m", GDB).encode(),
    ],
    ids=["plain", "windows", "utf-16", "tight", "indented", "wrapped", "bt-full", "prompt", "ticket", "coloured"],
)
def test_ways_of_saving_give_the_same_rows(tmp_path, saved):
    (tmp_path / "dump").write_bytes(saved)
    assert dbtop("pmp", tmp_path / "dump").stdout == ROWS


def test_stdin_filters_and_depth():
    assert dbtop("pmp", input=GDB).stdout == ROWS
    assert dbtop("pmp", "-", "-l", "1", input=GDB * 2).stdout == "      4 poll(libc.so.6)\n"
    assert dbtop("pmp", "-t", "^11$,99", input=GDB).stdout == ROWS.splitlines(True)[1]
    assert dbtop("pmp", "--thread-name", "^ib_", input=GDB).stdout == ROWS.splitlines(True)[0]
    assert [len(sweep["threads"]) for sweep in records("pmp", input=GDB * 2)] == [2, 2]


def test_a_slow_producer_is_waited_for(tmp_path):
    (tmp_path / "dump").write_text(GDB)
    script = '(sleep 1; cat "$1") | "$0" pmp'
    assert subprocess.check_output(["sh", "-c", script, DBTOP, tmp_path / "dump"], text=True) == ROWS


def test_pstack_of_one_thread_has_no_header():
    assert dbtop("pmp", input="#0  0x01 in a ()\n#1  0x02 in b ()\n" * 2).stdout == "      2 a,b\n"


@pytest.mark.parametrize("text", ["", "nothing to see in 2024\n", "\0\1\2", "# a comment\nThread pool: 4\n"])
def test_a_file_without_stacks_is_an_error(tmp_path, text):
    (tmp_path / "dump").write_text(text)
    result = dbtop("pmp", tmp_path / "dump", status=1)
    assert (result.stdout, "holds no stacks" in result.stderr) == ("", True)


def test_an_endless_line_is_refused():
    assert "has a line of over" in dbtop("pmp", "/dev/zero", status=1).stderr


@pytest.mark.parametrize("path", sorted(DATA.glob("[eg]*-m*.txt")), ids=lambda path: path.name)
def test_real_dumps_keep_every_frame(path):
    (sweep,) = records("pmp", path)
    frames = len(re.findall(r"^#\d+ ", path.read_text(), re.MULTILINE))
    assert sum(len(thread["frames"]) for thread in sweep["threads"]) == frames
    assert len(sweep["threads"]) == (33 if "mysql" in path.name else 16)


def test_real_dumps_agree_with_pt_pmp():
    dump = DATA / "gdb-readnever-mysql84.txt"
    assert counts(dbtop("pmp", "-l", "3", dump).stdout) == pt_pmp("-l", "3", dump)


@pytest.mark.parametrize("name", ["quickstack-mysql84.txt", "quickstack-names-mysql84.txt"])
def test_quickstack_could_name_no_frame_of_a_real_server(name):
    assert "only 33 threads without frames" in dbtop("pmp", DATA / name, status=1).stderr


def test_quickstack_frames():
    dump = (DATA / "quickstack-names-mysql84.txt").read_text()
    dump += "#01  0x0000000000401000 in Log::write () from /src/log.cc:7\n#02  0x0000000000402000 in main () from /m\n"
    assert dbtop("pmp", input=dump).stdout == "     32 [no-stack]\n      1 Log::write(log.cc:7),main(m)\n"
    assert records("pmp", input=dump)[0]["threads"][0]["name"] == "ib_io_ibuf"


def test_saved_samples_read_back_the_same_in_both_tools(behaviours, tmp_path):
    saved = tmp_path / "saved"
    with ready(behaviours, "parked") as target:
        live = dbtop("pmp", "-p", target.pid, "-i", "3", "-s", "0.01", "-k", saved).stdout.partition("\n")[2]
    assert counts(live) == counts(dbtop("pmp", saved).stdout) == pt_pmp(saved)
    assert counts(live).total() == 15
    assert saved.stat().st_mode & 0o777 == 0o600


def test_percona_samples_agree_apart_from_pt_pmps_bugs(samples):
    with (samples / "stacks/manifest.tsv").open() as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    assert rows
    for row in rows:
        ours = counts(dbtop("pmp", *row["args"].split(), samples / "stacks" / row["input"]).stdout)
        theirs = counts((samples / "stacks" / row["expected"]).read_text())
        assert ours.total() == theirs.total()
        for stack, count in theirs.items():
            # pt-pmp cuts some templates short, and names some frames `void` or `const`.
            frames = stack.replace(",,", ",").split(",")
            damaged = [re.escape(f.partition("<")[0]) + "[^,]*" if "<" in f else re.escape(f) for f in frames]
            pattern = ",".join("[^,]+" if frame in ("void", "const") else frame for frame in damaged)
            assert sum(n for text, n in ours.items() if re.fullmatch(pattern, text)) == count, (row, stack)


names = st.from_regex(r"[A-Za-z_]\w{0,6}(::~?[a-z]{1,4})?", fullmatch=True)
frames = st.builds(Frame, st.integers(1, 2**63), names, st.sampled_from([None, "/lib/a b.so"]))
stacks = st.builds(Stack, st.lists(frames, min_size=1, max_size=5).map(tuple), st.booleans())


@given(st.lists(stacks, min_size=1, max_size=4))
def test_any_sweep_survives_saving(saved):
    sweep = StackDump(1.7e9, "native", 0, tuple(Thread(n + 1, "x y", n) for n in range(len(saved))), tuple(saved))
    (read,) = read_dump(io.BufferedReader(io.BytesIO("".join(dump_lines(sweep)).encode())), "dump")
    assert [read.stacks[thread.stack] for thread in read.threads] == saved
    assert (read.time, read.threads[0].name) == (1.7e9, "x y")


@given(st.lists(st.sampled_from(["#1 ", "0x1f ", "in ", "(", ")", "<", ">", " ", "at ", "operator", "a;b 3", "\n"])))
def test_any_text_gives_printable_labels(pieces):
    for sweep in read_dump(io.BufferedReader(io.BytesIO("".join(pieces).encode())), "dump"):
        assert all(label and label.isprintable() for stack in sweep.stacks for label in stack_labels(stack))


PIECES = ["0x1f ", "in ", "f", " (", "(", ")", "<", ">", " ", " at ", " from ", " - ", "operator", "anonymous", "a:1"]


@settings(max_examples=2000)
@given(st.sampled_from(["#1 ", "#1  0x1f in ", "#x "]), st.lists(st.sampled_from(PIECES), max_size=9))
def test_dropping_argument_values_never_changes_a_frame(start, pieces):
    line = (start + "".join(pieces)).strip()
    assert parse_frame(line) == _any_frame(line, "")


_PIECES = [
    "#0  0x01 in poll () from /lib/libc.so.6",
    "#1  0x02 in run (this=0x1, n=2) at a.cc:3",
    '#2  0x03 in wrapped (first=0x1,\n    second="a) b")\n    at b.cc:4',
    "#3  0x04 in early (\n    only=1) at c.cc:5",
    "#4  0x05 in placed ()\n   from /lib/libm.so",
    "#5  0x06 __poll - /lib/libc.so.6\n    ../poll.c:29:10",
    "        local = 1",
    "Backtrace stopped: previous frame inner to this frame (corrupt stack?)",
    "[New Thread 0x7f (LWP 9)]",
    "[Inferior 1 (process 7) detached]",
    "TS 1700000000",
    "",
]


@settings(max_examples=300, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(_PIECES), max_size=5), min_size=1, max_size=4))
def test_the_quick_way_through_a_dump_gives_what_reading_each_line_does(bodies):
    threads = (f"Thread {n} (LWP {n}):\n" + "\n".join((_PIECES[0], *body, "")) for n, body in enumerate(2 * bodies, 1))
    text = "".join(threads)
    quick = read_dump(io.BufferedReader(io.BytesIO(text.encode())), "dump", whole=True)

    def stacks(sweeps):
        return [(thread.tid, sweep.stacks[thread.stack]) for sweep in sweeps for thread in sweep.threads]

    assert stacks(quick) == stacks(read_lines(text.split("\n"))[0])
