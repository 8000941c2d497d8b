"""The time outside the server's statements: idle transactions, and each client host's network."""

from ...model.network import ClientHost, NetworkReading
from ...model.proxies import clients_behind
from ...model.text import UNKNOWN, duration, number, size
from ...model.tick import Tick
from ..context import RenderContext
from ..lines import Line, Sql, heading, wrapped
from ..plots import Series, plots
from ..tables import table

_HOST_TITLES = ("host", ">conns", ">rtt ms", ">best", ">lost %", ">send queue", ">unread", ">sent/s")


def _idle(context: RenderContext, height: int) -> list[Line]:
    tick, width, history = context.tick, context.width, context.view.history
    lines = [heading("Idle in a transaction", width, "A", "the application's time, and not part of the load")]
    if tick.idle_in_transaction is None:
        return [*lines, *wrapped("Not known. It takes SQL, and on MySQL also performance_schema.", width, "dim")]
    series = [
        Series("idle in trx", [point.vitals.idle_in_transaction for point in history], number, 2),
        Series("load", [None if p.waits is None else sum(p.waits.values()) for p in history], number, 2),
    ]
    lines += plots(series, history, width, max(3, height // 2))
    rows = [
        (number(row.mean), duration(row.longest_s), row.client, Sql(row.statement or "not known"))
        for row in tick.idle_time.rows()[: max(2, height - len(lines) - 1)]
    ]
    if not rows:
        return [*lines, [("None was caught in the last half minute.", "dim")]]
    return lines + table((">mean", ">longest", "client", "its last statement"), rows)


def _host(host: ClientHost) -> tuple[str, ...]:
    lost = UNKNOWN if host.lost_share is None else f"{100 * host.lost_share:.1f}"
    figures = (number(host.rtt_ms), number(host.least_rtt_ms), lost, size(host.send_queue), size(host.unread))
    return host.address, str(host.connections), *figures, size(host.sent_bytes)


def _absence(tick: Tick, reading: NetworkReading | None) -> str:
    if tick.is_remote:
        return "The sockets of a remote server cannot be read. Run dbtop on its box."
    if tick.activity.setting("port") == "0":
        return "The server takes no TCP connections."
    return (reading.note or "No client is connected over TCP.") if reading else "There are no figures of the network."


def _network(context: RenderContext) -> list[Line]:
    tick, width = context.tick, context.width
    reading = tick.fresh(tick.network.reading)
    queue = reading and reading.listen_queue
    remark = f"listen queue {queue.waiting} of {queue.most}, {number(queue.dropped)} dropped/s" if queue else ""
    lines = [heading("Network", width, remark=remark, remark_role="bad" if queue and queue.dropped else "dim")]
    if not (reading and reading.hosts):
        lines += wrapped(_absence(tick, reading), width, "dim")
    else:
        lines += table(_HOST_TITLES, list(map(_host, reading.hosts)))
    for link in reading.links if reading else ():
        used = f", {link.used_share:.0%} of its speed" if link.used_share is not None else ""
        lines.append([(f"{link.name} sends {size(link.sent)}/s and receives {size(link.received)}/s{used}", "dim")])
    return lines + (wrapped(clients_behind(reading.proxies), width) if reading and reading.proxies else [])


def draw(context: RenderContext) -> list[Line]:
    network = _network(context)
    return [*_idle(context, max(8, context.height - len(network))), *network]
