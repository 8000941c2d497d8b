"""Devices' counters from whichever files have them, without partitions."""

import re
from collections.abc import Iterator, Mapping

from .clocks import Timed
from .items import Kind
from .sysstat import Figures, counted_in

_PARTITION = re.compile(r"(.*\d)p\d+|(.*[a-z])\d+")
_READS, _WRITES, _IN_FLIGHT, _QUEUED_MS = 0, 4, 8, 10
_ALL_THE_TIME = 99


def with_disk_counters(items: list[Timed], notes: list[str]) -> list[Timed]:
    """The kernel's own are exact, so they take the place of reports from the same time."""
    exact = [item.time for item in items if item.kind == Kind.DISKS]
    reports = [item for item in items if item.kind == Kind.DISK_RATES]
    reports = [item for item in reports if len(exact) < 2 or not exact[0] - 5 <= item.time <= exact[-1] + 5]
    if any(not report.value.is_since_boot for report in reports):
        if any(report.value.is_since_boot for report in reports):
            notes.append("iostat's first report, the means since boot, is left out. After -y, delete the `Linux` line.")
        reports = [report for report in reports if not report.value.is_since_boot]
    elif reports:
        notes.append("iostat's first report has the means since boot, unless it ran with -y. There is no other.")
    counted = (*(item for item in items if item.kind != Kind.DISK_RATES), *_counters(reports))
    whole = (item._replace(value=_whole_devices(item.value)) if item.kind == Kind.DISKS else item for item in counted)
    ordered = sorted(whole, key=lambda item: item.time)
    early_s = max(0, -ordered[0].time) if ordered else 0  # An untimed report begins before the rest.
    return [item._replace(time=item.time + early_s) for item in ordered]


def _counters(reports: list[Timed]) -> Iterator[Timed]:
    names = {name: len(counted_in(figures, 0)) for report in reports for name, figures in report.value.devices.items()}
    totals, last = {name: [0.0] * width for name, width in names.items()}, None
    for (when, _, report), following in zip(reports, reports[1:] + reports[-1:], strict=True):
        if last is None:
            yield Timed(last := when - report.interval_s, Kind.DISKS, _rounded(_held(totals, report.devices)))
        for name, figures in report.devices.items():
            totals[name] = [a + b for a, b in zip(totals[name], counted_in(figures, when - last), strict=False)]
        yield Timed(last := when, Kind.DISKS, _rounded(_held(totals, report.devices, following.value.devices)))


def _held(totals: dict[str, list[float]], *reports: Mapping[str, Figures]) -> dict[str, list[float]]:
    """With the requests in flight, which sysstat leaves out, of devices that are busy and complete nothing."""
    result = dict(totals)
    for name, figures in (device for report in reports for device in report.items()):
        added, fields = counted_in(figures, 1), totals[name]
        # On some kernels an idle NVMe device reads so for good.
        may_drift = name.startswith("nvme") and not (fields[_READS] or fields[_WRITES])
        if figures.get("%util", 0) >= _ALL_THE_TIME and not (added[_READS] or added[_WRITES] or may_drift):
            result[name] = [*fields[:_IN_FLIGHT], max(1, added[_QUEUED_MS] / 1000), *fields[_IN_FLIGHT + 1 :]]
    return result


def _rounded(totals: dict[str, list[float]]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(min(round(total), 1 << 63) for total in fields) for name, fields in totals.items()}


def _whole_devices(devices: dict[str, tuple[int, ...]]) -> dict[str, tuple[int, ...]]:
    parents = ((name, _PARTITION.fullmatch(name)) for name in devices)
    return {name: devices[name] for name, parent in parents if not parent or (parent[1] or parent[2]) not in devices}
