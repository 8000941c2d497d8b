"""The interfaces and the TCP counters of a process's network namespace."""

from ...model.network import Link
from ...system.procfs import read_text

_MOST_LINKS = 4


class LinksReader:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._last: tuple[float, dict[str, tuple[int, int]]] = (0.0, {})

    def read(self, at: float) -> tuple[Link, ...]:
        """The busiest first."""
        rows = (line.rpartition(":") for line in read_text(f"/proc/{self._pid}/net/dev").splitlines()[2:])
        totals = {name.strip(): (int(fields.split()[8]), int(fields.split()[0])) for name, _, fields in rows}
        (then, before), self._last = self._last, (at, totals)
        rates = {
            name: [round(max(0, new - old) / (at - then)) for new, old in zip(moved, before[name], strict=True)]
            for name, moved in totals.items()
            if name != "lo" and moved != before.get(name, moved)
        }
        busiest = sorted(rates.items(), key=lambda item: -max(item[1]))[:_MOST_LINKS]
        return tuple(Link(name, sent, received, self._speed(name)) for name, (sent, received) in busiest)

    def _speed(self, name: str) -> float | None:
        """A virtual interface has none, or a made-up one."""
        folder = f"/proc/{self._pid}/root/sys/class/net/{name}"
        megabits = read_text(f"{folder}/speed") if read_text(f"{folder}/device/uevent") else ""
        return int(megabits) * 125_000 if megabits.isdecimal() else None


def tcp_counters(pid: int) -> dict[str, int]:
    lines = [line.split()[1:] for line in read_text(f"/proc/{pid}/net/snmp").splitlines() if line.startswith("Tcp:")]
    return dict(zip(lines[0], map(int, lines[1]), strict=True)) if lines else {}
