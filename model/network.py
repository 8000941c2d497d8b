"""The TCP connections between the server and its clients, as the kernel sees them."""

import math
from typing import ClassVar

from msgspec import Struct

from .sample import Record
from .streams import Observation

_MOST_REMEMBERED = 200
NOTABLE_LOSS, _NOTABLE_BACKLOG_S = 0.003, 0.05
_NOTABLE_DELAY_MS = 45  # A client that has nothing to send waits 40 ms before it acknowledges.


class ClientHost(Struct, frozen=True, array_like=True):
    """The connections from one address. Rates are a second, and None in a first reading."""

    address: str
    connections: int
    active: int
    """Those over which the server sent something, and whose client reads it."""
    least_rtt_ms: float | None
    """The round trip with nothing in the way."""
    rtt_ms: float | None
    """The lower quartile of the active connections. It still has some of the time for which clients delay an ACK."""
    send_queue: int
    """Bytes that the clients have not acknowledged."""
    held_back: int
    """The part of that which waits for the network, and not for the client."""
    in_link_queue: int
    """What waits in this box's own queue for the link."""
    unread: int
    """Bytes that the server has not read."""
    sent_bytes: float | None = None
    received_bytes: float | None = None
    segments: float | None = None
    retransmits: float | None = None
    """Without those that the client turned out to have."""
    not_reading: float | None = None
    """The mean number of connections on which the server cannot send, as the client's buffer is full."""

    @property
    def lost_share(self) -> float | None:
        return min(1.0, (self.retransmits or 0) / self.segments) if self.segments else None

    @property
    def delay_ms(self) -> float:
        """What queues add to a round trip."""
        return max(0.0, (self.rtt_ms or 0) - (self.least_rtt_ms or 0))

    @property
    def is_notable(self) -> bool:
        is_full = self.held_back > _NOTABLE_BACKLOG_S * (self.sent_bytes or math.inf)
        is_lossy = (self.lost_share or 0) >= NOTABLE_LOSS
        return is_full or is_lossy or bool(self.not_reading) or self.delay_ms >= _NOTABLE_DELAY_MS


class Link(Struct, frozen=True, array_like=True):
    """A network interface. All is in bytes a second."""

    name: str
    sent: float
    received: float
    speed: float | None

    @property
    def used_share(self) -> float | None:
        return min(1.0, max(self.sent, self.received) / self.speed) if self.speed else None


class ListenQueue(Record, frozen=True):
    waiting: int
    """Connections that the server has not yet accepted."""
    most: int
    dropped: float = 0.0
    """Attempts to connect that were thrown away, a second."""


class NetworkReading(Observation, frozen=True):
    stream: ClassVar[str] = "network"
    stale_s: ClassVar[float] = 60.0

    at: float
    hosts: tuple[ClientHost, ...] = ()
    """The notable ones, and then those that are sent most."""
    listen_queue: ListenQueue | None = None
    links: tuple[Link, ...] = ()
    proxies: dict[str, int] = {}
    """The connections that each proxy on this box has to the server."""
    note: str | None = None
    """Why there are no hosts."""

    @property
    def is_notable(self) -> bool:
        queue = self.listen_queue
        return any(host.is_notable for host in self.hosts) or bool(queue and (queue.dropped or queue.waiting))


class Network(Struct, frozen=True, omit_defaults=True):
    reading: NetworkReading | None = None
    best_rtt_ms: dict[str, float] = {}
    """The lowest `rtt_ms` that each host has had."""


def advance_network(network: Network, reading: NetworkReading) -> Network:
    best = dict(list(network.best_rtt_ms.items())[-_MOST_REMEMBERED:])
    for host in reading.hosts:
        if host.rtt_ms is not None and host.segments:
            best[host.address] = min(host.rtt_ms, best.pop(host.address, host.rtt_ms))
    return Network(reading, best)
