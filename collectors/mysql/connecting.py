"""Opening the one connection, to a peer that may be given the credentials."""

import io
import os
import socket
import ssl
import struct
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from ...model.errors import DbtopError
from ..process.listeners import is_same_file, likely_listeners
from ..process.trust import is_trusted, user_name
from .driver import COMMAND, CR, ER, pymysql
from .locator import Locator
from .settings import Settings
from .tls import tls_context

_CONNECT_TIMEOUT_S = 5
_LONGEST_SOCKET_PATH = 107
_OTHER_PROTOCOL = "What answers there does not speak MySQL's classic protocol. Check -P or -S: 33060 is the X plugin."
_WITHHELD = (
    "Access denied. Your stored password was not sent, as this server runs under an account that dbtop does not know. "
    "If you trust it, name its socket with -S."
)
_OK, _END, _ERROR = 0, 254, 255
_HEADER, _LARGEST_PACKET, _PIECE = 4, 2**24 - 1, 1 << 18
_CLEAR_TEXT_PLUGINS = ("mysql_clear_password", "dialog")
_USUAL_SOCKETS = ("/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock")


class NoServer(DbtopError):
    """Nothing listens."""


class Refused(DbtopError):
    """dbtop will not or cannot log in as it is set up."""


class Connection(pymysql.connections.Connection):
    """PyMySQL's connection over a socket that was opened, and its peer checked, beforehand.

    It uses private members of PyMySQL, which is why pyproject.toml bounds that version.
    """

    _execute_command: Callable[[int, str], None]
    _read_bytes: Callable[[int], bytes]
    _rfile: io.BufferedReader
    ends: tuple[str, int] | None = None
    skipped_bytes = 0
    """What the last result had beyond its longest row."""

    def log_in(self, transport: socket.socket, *, needs_tls: bool) -> None:
        self._ssl_required = self.ssl and needs_tls  # PyMySQL would insist on it for any context that it is given.
        # Over a Unix socket the server expects caching_sha2_password's secret unencrypted.
        self._secure = transport.family == socket.AF_UNIX
        self.ends = None if self._secure else (transport.getsockname()[0], transport.getpeername()[1])
        self.connect(transport)

    def set_character_set(self, charset: str, collation: str | None = None) -> None:
        """Sends nothing. `set_up_session` sets the names, in the statement that keeps dbtop out of the slow log."""

    @property
    def is_secure(self) -> bool:
        return self._secure

    def result_packets(self, query: str, longest_row: int) -> tuple[list[bytes], list[bytes]]:
        """Those of the columns and of the rows. PyMySQL's cursor takes six times as long over a process list."""
        self._execute_command(COMMAND.COM_QUERY, query)
        self.skipped_bytes = 0
        first, *arrived = self._next_packets(longest_row)
        if first[0] == _OK:
            return [], []
        packets: tuple[list[bytes], list[bytes]] = [], []
        ends = 0
        while True:
            for packet in arrived:
                if packet[0] != _END or len(packet) >= 9:
                    packets[ends].append(packet)
                elif (ends := ends + 1) == 2:  # The columns end as the rows do.
                    return packets
            arrived = self._next_packets(longest_row)

    def _next_packets(self, longest: int) -> list[bytes]:
        """At least one, and with it all the ordinary ones that have arrived whole."""
        data, packets, at = b"", [], _HEADER
        with suppress(OSError):  # The next read tells of it, as PyMySQL does.
            data = self._rfile.peek()
        while at < len(data) and data[at] != _ERROR:
            end = at + (data[at - 4] | data[at - 3] << 8 | data[at - 2] << 16)
            if end > len(data) or not 0 < end - at <= longest:
                break
            packets.append(data[at:end])
            at = end + _HEADER
        self._read_bytes(at - _HEADER)
        return packets or [self._next_packet(longest)]

    def _next_packet(self, longest: int) -> bytes:
        """The start of the packet. What lies beyond `longest` is read in pieces, and thrown away."""
        read = self._read_bytes
        length = int.from_bytes(read(4), "little") & _LARGEST_PACKET
        packet = read(min(length, longest))
        left = length - len(packet)
        while left or length == _LARGEST_PACKET:  # One of the largest size goes on in the next.
            if not left:
                left = length = int.from_bytes(read(4), "little") & _LARGEST_PACKET
            skipped = len(read(min(left, _PIECE)))
            left, self.skipped_bytes = left - skipped, self.skipped_bytes + skipped
        if not packet:
            raise pymysql.OperationalError(CR.CR_SERVER_LOST, "Lost connection to MySQL server during query")
        if packet[0] == _ERROR:
            pymysql.err.raise_mysql_exception(packet)
        return packet


def connect(locator: Locator) -> Connection:
    """Waits for the server's greeting for as long as it takes: giving up and retrying would pile up connections."""
    settings = locator.settings
    try:
        return _connect(locator, settings.ssl_mode)
    except pymysql.OperationalError as error:
        cause = getattr(error, "original_exception", None)
        if not isinstance(cause, ssl.SSLError):
            raise
        if settings.ssl_mode == "PREFERRED" and not settings.get("ssl-cert"):
            return _connect(locator, "DISABLED")  # An old server may share no TLS version with us.
        reason = cause.verify_message if isinstance(cause, ssl.SSLCertVerificationError) else cause.reason
        raise Refused(f"TLS failed: {reason}. Check --ssl-ca, --ssl-mode and --tls-version.") from None


def _connect(locator: Locator, ssl_mode: str) -> Connection:
    settings = locator.settings
    tls, public_key = tls_context(settings, ssl_mode, locator.uses_tcp), _public_key(settings)
    with ExitStack() as on_failure:
        transport, may_use_stored = (_open_tcp(locator), True) if locator.uses_tcp else _open_socket(locator)
        on_failure.enter_context(transport)
        password = settings.get("password") if may_use_stored or settings.is_typed("password") else None
        plugins: dict[str, Any] = dict.fromkeys(_CLEAR_TEXT_PLUGINS, _refuse_clear_text)
        connection = Connection(
            host=settings.host,
            user=os.fsencode(settings.get("user") or user_name(os.geteuid())),
            password=os.fsencode(password or ""),  # PyMySQL would encode text as latin1.
            autocommit=None,
            program_name="dbtop",
            defer_connect=True,
            use_unicode=False,
            conv={},
            auth_plugin_map={} if settings.is_on("enable-cleartext-plugin") else plugins,
            server_public_key=public_key,
            ssl=tls,
            ssl_disabled=tls is None,
        )
        try:
            connection.log_in(transport, needs_tls=ssl_mode != "PREFERRED" or bool(settings.get("ssl-cert")))
        except (IndexError, struct.error, UnicodeError):  # What PyMySQL makes of a packet that is not MySQL's.
            raise Refused(_OTHER_PROTOCOL) from None
        except pymysql.OperationalError as error:
            if password is None and settings.get("password") and error.args[0] == ER.ACCESS_DENIED_ERROR:
                raise Refused(_WITHHELD) from None
            raise
        on_failure.pop_all()
    return connection


def _refuse_clear_text(connection: Connection) -> None:
    """Stands where PyMySQL looks for a plugin's handler. Giving none leaves the exchange to PyMySQL."""
    if not connection.is_secure:
        raise Refused("The server asks for the password in clear text. Use TLS, or --enable-cleartext-plugin.")


def _open_tcp(locator: Locator) -> socket.socket:
    settings = locator.settings
    host, port, source = settings.host, settings.port, settings.bind_address
    try:
        timeout_s = settings.connect_timeout_s or _CONNECT_TIMEOUT_S
        transport = socket.create_connection((host, port), timeout_s, (source, 0) if source else None)
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise NoServer(
            f"Cannot reach {host}:{port}: {reason}. Check -h{', --bind-address' * bool(source)} and -P."
        ) from None
    transport.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # A stalled server's kernel still answers these. A vanished one is noticed in half a minute.
    transport.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in ((socket.TCP_KEEPIDLE, 10), (socket.TCP_KEEPINTVL, 5), (socket.TCP_USER_TIMEOUT, 30_000)):
        transport.setsockopt(socket.IPPROTO_TCP, option, value)
    locator.saw_peer(None, is_this_box=transport.getpeername()[0] in (transport.getsockname()[0], "127.0.1.1"))
    return transport


def _open_socket(locator: Locator) -> tuple[socket.socket, bool]:
    """Also whether stored credentials may go to its peer."""
    located, configured = locator.locate(), locator.settings.get("socket")
    process = located.process
    if located.socket:
        paths = [located.socket]
    elif process:
        paths = likely_listeners(process)
    else:
        paths = [] if located.choices else [path for path in _USUAL_SOCKETS if os.path.exists(path)]
    problem = located.note or "The server has no socket that dbtop can find. If it is up, give -S or -h."
    for path in paths:
        try:
            transport = _connect_unix(path)
        except OSError as error:
            problem = f"Cannot connect to {path}: {error.strerror or error}. Is the server up, and is this its socket?"
            continue
        pid, uid, _ = struct.unpack("iII", transport.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        may_use_stored = bool(configured and is_same_file(configured, path)) or is_trusted(uid, pid)
        if located.socket or (pid == process.pid if process else may_use_stored):
            locator.saw_peer(pid)
            return transport, may_use_stored
        transport.close()
    raise NoServer(problem)


def _connect_unix(path: str) -> socket.socket:
    with ExitStack() as on_failure, ExitStack() as afterwards:
        transport = on_failure.enter_context(socket.socket(socket.AF_UNIX))
        if len(os.fsencode(path)) > _LONGEST_SOCKET_PATH:
            afterwards.callback(os.close, descriptor := os.open(path, os.O_PATH))
            path = f"/proc/self/fd/{descriptor}"
        transport.connect(path)
        on_failure.pop_all()
    return transport


def _public_key(settings: Settings) -> bytes | None:
    if not (path := settings.get("server-public-key-path")):
        return None
    try:
        with open(path, "rb") as key:
            return key.read()
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}. Check server-public-key-path.") from None
