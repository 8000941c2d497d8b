"""The reports of `iostat -x` and `sar -d`, turned back into the kernel's counters."""

import calendar
import re
import string
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from .items import Clock, Kind, Sink, Stamp
from .lines import Lines

Figures = Mapping[str, float]
"""One device's, by column."""

_TIME = r"(?P<h>\d\d?)[:.](?P<m>\d\d)[:.](?P<s>\d\d)(?: ?(?P<half>[AP]M))?"
_DATE = r"(?P<date>\d{2,4}[-/.]\d\d[-/.]\d{2,4})"
_BANNER = re.compile(rf"\s*Linux \S+ \((?P<host>.*?)\)\s+{_DATE}")
_IOSTAT_TIME = re.compile(rf"\s*(?:Time: )?(?:{_DATE}[ T])?{_TIME}(?P<zone>[-+]\d{{4}})?$")
_SAR_LINE = re.compile(rf"\s*(?:{_TIME}|(?P<mean>[^\W\d]+\.?:))\s+(?P<rest>\S.*)")
_NUMBER = re.compile(r"(\d{1,15}(?:[.,]\d+)?)([kMGT%]?)")
_CPU_LINES = re.compile(r"\s*avg-cpu:|(?:\s*[\d.,]+%?){6}$")
_KILOBYTES = {"": 1, "k": 1, "%": 1, "M": 1 << 10, "G": 1 << 20, "T": 1 << 30}
_SECTORS = {"sec/s": 1, "_sec/s": 1, "kB/s": 2, "MB/s": 2048}
_NEEDED: dict[str, Iterable[set[str]]] = {  # For each, one of these sets of columns.
    "requests": ({"tps"}, {"r/s", "w/s"}),
    "bytes": [{side + unit for side in sides} for unit in _SECTORS for sides in (("r", "w"), ("rd", "wr"), ("",))],
    "latency": ({"await"}, {"r_await", "w_await"}),
    "queue": ({"aqu-sz"}, {"avgqu-sz"}),
    "utilization": ({"%util"},),
}
_USUAL_INTERVALS_S = (1, 2, 3, 4, 5, 10, 15, 20, 30, 60)
_DAY_S = 86_400


class Report(NamedTuple):
    devices: dict[str, Figures]
    interval_s: float
    """Where the times do not tell."""
    is_since_boot: bool = False


class SysstatReader:
    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._day: float | None = None
        self._is_first = False
        self._time: Stamp | None = None

    def read(self, lines: Lines) -> bool:
        """Returns whether a part of a report begins here."""
        line, words = lines.peek(), lines.peek().replace("Device:", "Device").split()
        if banner := _BANNER.match(line):
            self._day, self._is_first, self._sink.collection.host = _midnight(banner["date"]), True, banner["host"]
        elif "DEV" in words and "tps" in words and _SAR_LINE.match(line):
            return self._read_sar(lines)
        elif "Device" in (words[0], words[-1]) and not {"r/s", "tps"}.isdisjoint(words):
            return self._read_iostat(lines, words)
        elif (time := _IOSTAT_TIME.match(line)) and lines.peek(1).lstrip().startswith(("Device", "avg-cpu")):
            self._day = _midnight(time["date"], self._day) if time["date"] else self._day
            self._time = self._stamp(time)
        elif not _CPU_LINES.match(line):
            return False
        lines.take()
        return True

    def _stamp(self, time: re.Match[str]) -> Stamp:
        hours = int(time["h"]) % 12 + 12 * (time["half"] == "PM") if time["half"] else int(time["h"])
        seconds = (self._day or 0) + 3600 * hours + 60 * int(time["m"]) + int(time["s"])
        if zone := time.groupdict().get("zone"):
            return Stamp(seconds - int(f"{zone[0]}1") * (3600 * int(zone[1:3]) + 60 * int(zone[3:])), Clock.EPOCH)
        stamp = Stamp(seconds, Clock.DAYTIME if self._day is None else Clock.LOCAL)
        while self._time and self._time.clock == stamp.clock and stamp.seconds < self._time.seconds - _DAY_S / 2:
            stamp = stamp.after(_DAY_S)  # Past midnight.
        return stamp

    def _read_iostat(self, lines: Lines, columns: list[str]) -> bool:
        reports = list(_iostat_rows(lines, columns))
        # With -h, each kind of request has a table of its own.
        while (more := lines.peek().split())[-1:] == ["Device"] and set(columns).isdisjoint(more[:-1]):
            columns, others = columns + more, next(_iostat_rows(lines, more))
            reports[-1] = {name: {**figures, **others.get(name, {})} for name, figures in reports[-1].items()}
        for devices in reports:
            self._add(columns, Report(devices, _likely_interval_s(devices.values()), self._is_first), self._time)
            self._is_first, self._time = False, None if len(reports) > 1 else self._time
        return True

    def _read_sar(self, lines: Lines) -> bool:
        heading = _SAR_LINE.match(lines.take())
        assert heading
        columns, reports = heading["rest"].split(), dict[Stamp, dict[str, Figures]]()
        self._time = before = self._stamp(heading) if heading["h"] else self._time
        while (line := _SAR_LINE.match(lines.peek())) and (row := _row(columns, line["rest"].split(), "DEV")):
            lines.take()
            if not line["mean"]:
                self._time = self._stamp(line)
                reports.setdefault(self._time, {})[_device_name(row[0])] = row[1]
            elif not (self._sink.counts[Kind.DISK_RATES] or reports.keys() - {Stamp()}):
                reports.setdefault(Stamp(), {})[_device_name(row[0])] = row[1]
                self._sink.notes.append(f"{self._sink.name} has only the means of sar's whole run.")
        for stamp, devices in reports.items():
            self._add(columns, Report(devices, max(1, stamp.seconds - before.seconds) if before else 1), stamp)
            before = stamp
        return True

    def _add(self, columns: list[str], report: Report, stamp: Stamp | None) -> None:
        sink = self._sink
        if lacking := [what for what, sets in _NEEDED.items() if not any(each <= set(columns) for each in sets)]:
            sink.skipped += 1 + len(report.devices)  # A counter cannot be unknown, and 0 would look healthy.
            sink.notes.append(
                f"{sink.name} lacks columns for {', '.join(lacking)}. Give the whole output of `iostat -x` or `sar -d`."
            )
        elif report.devices:
            sink.add(Kind.DISK_RATES, report, stamp, report.interval_s)
            if "r_await" not in columns:
                split = "" if "r/s" in columns else ", and their counts are estimated from their bytes"
                sink.notes.append(f"{sink.name} has one latency for reads and writes together{split}.")


def _iostat_rows(lines: Lines, columns: list[str]) -> Iterator[dict[str, Figures]]:
    """One report, unless grep has left a single heading for many."""
    lines.take()
    devices: dict[str, Figures] = {}
    while True:
        is_wrapped = len(lines.peek().split()) == 1  # Old releases put a long name on a line of its own.
        if (row := _row(columns, f"{lines.peek()} {lines.peek(1) * is_wrapped}".split(), "Device")) is None:
            break
        if row[0] in devices:
            yield devices
            devices = {}
        devices[row[0]] = row[1]
        for _ in range(1 + is_wrapped):
            lines.take()
    yield devices


def _row(columns: list[str], words: list[str], name_column: str) -> tuple[str, Figures] | None:
    if len(words) != len(columns):
        return None
    texts = dict(zip(columns, words, strict=True))
    name, numbers = texts.pop(name_column), {column: _NUMBER.fullmatch(text) for column, text in texts.items()}
    numbers.pop(name_column, None)
    figures = {c: float(n[1].replace(",", ".")) * _KILOBYTES[n[2]] for c, n in numbers.items() if n}
    return (name, figures) if len(figures) == len(texts) else None


def _midnight(date: str, near: float | None = None) -> float | None:
    """With slashes the month comes first, unless that cannot be, or is far from the day before."""
    days = []
    for form in ("%Y-%m-%d", "%m/%d/%Y", "%m/%d/%y", "%d/%m/%Y", "%d/%m/%y", "%d.%m.%Y", "%d.%m.%y", "%Y/%m/%d"):
        with suppress(ValueError):
            days.append(calendar.timegm(datetime.strptime(date, form).timetuple()))
    return min(days, key=lambda day: abs(day - near) if near else 0, default=None)


def _device_name(name: str) -> str:
    """Without -p, old releases of sar give only its numbers."""
    scsi = re.fullmatch(r"dev8-(\d{1,3})", name)
    disk, partition = divmod(int(scsi[1]), 16) if scsi else (99, 0)
    return f"sd{string.ascii_lowercase[disk]}{partition or ''}" if disk < 16 else name


def _likely_interval_s(devices: Iterable[Figures]) -> float:
    """The shortest in which whole requests give these rates."""
    rates = [figures[name] for figures in devices for name in ("r/s", "w/s", "tps") if name in figures]
    fitting = (s for s in _USUAL_INTERVALS_S if all(abs(r * s - round(r * s)) <= s * (0.006 + r / 99) for r in rates))
    return next(fitting, _USUAL_INTERVALS_S[-1])


def counted_in(figures: Figures, seconds: float) -> list[float]:
    """What a report adds to each of the 17 counters of /proc/diskstats."""

    def sectors(*prefixes: str) -> float:
        found = (figures[p + unit] * size for p in prefixes for unit, size in _SECTORS.items() if p + unit in figures)
        return next(found, 0.0)

    def flow(letter: str, requests: float, moved: float) -> list[float]:
        waited_ms = requests * figures.get(f"{letter}_await", figures.get("await", 0))
        return [requests, figures.get(f"{letter}rqm/s", 0), moved, waited_ms]

    read, written, both = sectors("r", "rd"), sectors("w", "wr") or sectors(""), figures.get("tps", 0)
    reads = figures.get("r/s", both * read / (read + written) if read else 0)
    per_s = [
        *flow("r", reads, read),
        *flow("w", figures.get("w/s", both - reads), written),
        *(0, 10 * figures.get("%util", 0), 1000 * figures.get("aqu-sz", figures.get("avgqu-sz", 0))),
        *flow("d", figures.get("d/s", 0), sectors("d")),
        *(figures.get("f/s", 0), figures.get("f/s", 0) * figures.get("f_await", 0)),
    ]
    return [each * seconds for each in per_s[: 17 if "f/s" in figures else 15 if "d/s" in figures else 11]]
