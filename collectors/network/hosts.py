"""Summing the server's connections by the client's address."""

from collections.abc import Iterable
from ipaddress import ip_address
from operator import sub

from ...model.network import ClientHost
from .sock_diag import Connection, Totals

_MOST_HOSTS = 12
_NOTHING = Totals(0, 0, 0, 0, 0, 0)


class HostsReader:
    """Gives rates, since each socket's counters would swell a recording."""

    def __init__(self) -> None:
        self._at: float | None = None
        self._totals: dict[int, Totals] = {}

    def hosts(self, connections: Iterable[Connection], at: float) -> tuple[ClientHost, ...]:
        by_peer: dict[bytes, list[Connection]] = {}
        for connection in connections:
            by_peer.setdefault(connection.peer, []).append(connection)
        seconds = None if self._at is None else at - self._at
        hosts = [self._host(peer, own, seconds) for peer, own in by_peer.items()]
        self._at, self._totals = at, {each.cookie: each.totals for own in by_peer.values() for each in own}
        return tuple(
            sorted(hosts, key=lambda h: (not h.is_notable, -(h.sent_bytes or 0), -h.connections))[:_MOST_HOSTS]
        )

    def _host(self, peer: bytes, connections: list[Connection], seconds: float | None) -> ClientHost:
        gains = [
            (each, Totals(*map(sub, each.totals, old)))
            for each in connections
            if (old := self._totals.get(each.cookie, _NOTHING)) != each.totals or each.send_queue
        ]
        # A client that does not read makes its round trips look long, too.
        active = [each for each, gain in gains if (gain.segments or each.send_queue) and not gain.window_full_us]
        least_us = min((each.least_rtt_us for each in connections if each.least_rtt_us), default=None)
        address = ip_address(peer)
        host = (
            str(getattr(address, "ipv4_mapped", None) or address),
            len(connections),
            len(active),
            least_us and least_us / 1000,
            sorted(each.rtt_us for each in active)[len(active) // 4] / 1000 if active else None,
            sum(each.send_queue for each in connections),
            sum(min(each.send_queue, each.unsent + each.in_device_queue) for each in active),
            sum(each.in_device_queue for each in connections),
            sum(each.unread for each in connections),
        )
        if not seconds:
            return ClientHost(*host)
        sums = Totals(*(max(0, sum(column)) for column in zip(_NOTHING, *(gain for _, gain in gains), strict=True)))
        return ClientHost(
            *host,
            round(sums.sent_bytes / seconds),
            round(sums.received_bytes / seconds),
            round(sums.segments / seconds, 1),
            round(max(0, sums.retransmits - sums.needless_retransmits) / seconds, 1),
            round(sums.window_full_us / 1e6 / seconds, 1),
        )
