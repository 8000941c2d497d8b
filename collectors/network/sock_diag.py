"""The kernel's list of TCP sockets, over netlink. It takes no lock that a sender needs, and no privilege."""

import os
import socket
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from ..cpus.syscalls import system_call

_SOCK_DIAG, _BY_FAMILY, _DUMP_REQUEST, _ERROR, _DONE = 4, 20, 0x301, 2, 3
_ESTABLISHED, _LISTEN = 1, 10
_INFO, _MEMORY = 2, 7
_NETWORK_NAMESPACE = 0x40000000
_REQUEST = struct.Struct("=IHHIIBBBxI2s46x")
_HEADER, _ATTRIBUTE = struct.Struct("=IH"), struct.Struct("=HH")
# After the message's header: the peer's address, the socket's cookie, and its two queues.
_SOCKET = struct.Struct("=16x24x16s4xQ4xII8x")
_TCP_INFO = struct.Struct("=68xI28xI16xQQ8xII4xI16xQ32xI")
_SOCKET_MEMORY = struct.Struct("=8xI20xI")
_UNMEASURED = 2**32 - 1


class Totals(NamedTuple):
    """Since the connection began. A kernel that is too old for one has 0."""

    sent_bytes: int
    received_bytes: int
    segments: int
    retransmits: int
    needless_retransmits: int
    window_full_us: int


class Connection(NamedTuple):
    cookie: int
    peer: bytes
    unread: int
    send_queue: int
    unsent: int
    in_device_queue: int
    rtt_us: int
    least_rtt_us: int | None
    totals: Totals


class Listener(NamedTuple):
    family: int
    waiting: int
    most: int
    dropped: int


class SocketTable:
    """That of a process's network namespace. Raises PermissionError if it is another than ours, without root."""

    def __init__(self, pid: int) -> None:
        if namespace_of(pid) == namespace_of("self"):
            self._socket = _netlink()
        else:
            with ThreadPoolExecutor(1) as thread:  # The socket stays in the namespace, and that thread ends there.
                self._socket = thread.submit(_netlink_in, f"/proc/{pid}/ns/net").result()

    def close(self) -> None:
        self._socket.close()

    def listeners(self, port: int) -> list[Listener]:
        return [
            Listener(family, waiting, most, _padded(_SOCKET_MEMORY, attributes.get(_MEMORY))[1])
            for family in (socket.AF_INET, socket.AF_INET6)
            for (_, _, waiting, most), attributes in self._dump(family, _LISTEN, port)
        ]

    def connections(self, family: int, port: int) -> Iterator[Connection]:
        length = 4 if family == socket.AF_INET else 16
        for (peer, cookie, unread, send_queue), attributes in self._dump(family, _ESTABLISHED, port):
            info = _padded(_TCP_INFO, attributes.get(_INFO))
            rtt, retransmits, sent, received, unsent, least_rtt, segments, window_full, needless = info
            yield Connection(
                cookie,
                peer[:length],
                unread,
                send_queue,
                unsent,
                _padded(_SOCKET_MEMORY, attributes.get(_MEMORY))[0],
                rtt,
                least_rtt if 0 < least_rtt < _UNMEASURED else None,
                Totals(sent, received, segments, retransmits, needless, window_full),
            )

    def _dump(
        self, family: int, state: int, port: int
    ) -> Iterator[tuple[tuple[bytes, int, int, int], dict[int, bytes]]]:
        wanted = 1 << _INFO - 1 | 1 << _MEMORY - 1
        header = (_REQUEST.size, _BY_FAMILY, _DUMP_REQUEST, 0, 0)
        self._socket.send(
            _REQUEST.pack(*header, family, socket.IPPROTO_TCP, wanted, 1 << state, port.to_bytes(2, "big"))
        )
        while True:
            data, start = self._socket.recv(1 << 16), 0
            while start < len(data):
                length, kind = _HEADER.unpack_from(data, start)
                if kind in (_DONE, _ERROR):
                    if (code := -struct.unpack_from("=i", data, start + 16)[0]) > 0:
                        raise OSError(code, os.strerror(code))
                    return
                attributes, at, end = {}, start + _SOCKET.size, start + length
                while at < end:
                    size, name = _ATTRIBUTE.unpack_from(data, at)
                    if name in (_INFO, _MEMORY):
                        attributes[name] = data[at + 4 : at + size]
                    at += size + 3 & ~3
                yield _SOCKET.unpack_from(data, start), attributes
                start += length + 3 & ~3


def _padded(layout: struct.Struct, data: bytes | None) -> tuple[int, ...]:
    """Older kernels send fewer fields."""
    return layout.unpack_from((data or b"").ljust(layout.size, b"\0"))


def namespace_of(pid: int | str) -> int:
    """Each network namespace has its own files in /proc, whose inodes anyone may see."""
    return os.stat(f"/proc/{pid}/net/dev").st_ino


def _netlink() -> socket.socket:
    return socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _SOCK_DIAG)


def _netlink_in(namespace: str) -> socket.socket:
    with open(namespace, "rb") as file:
        system_call("setns", file.fileno(), _NETWORK_NAMESPACE)
    return _netlink()
