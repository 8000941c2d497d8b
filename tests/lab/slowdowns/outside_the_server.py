"""Slowdowns whose time goes in the application or the network, while the server is quick."""

import contextlib
import random
import socket
import time

from ..networks import CLIENT, SERVER
from ..pileups import send
from ..shop.traffic import ORDERS_COLUMNS
from .staging import slowdown


def paying(lab, count, rate):
    """Returns a function that makes the payment gateway take so long, for a share of the requests."""
    slow_s = slow_share = 0

    def request():
        gateway_s = slow_s if random.random() < slow_share else 0.002
        order = "UPDATE orders SET state = 'paying' WHERE id = {order}"
        return "BEGIN", order, gateway_s, "UPDATE orders SET state = 'paid' WHERE id = {order}", "COMMIT"

    def slow_down(seconds, share):
        nonlocal slow_s, slow_share
        slow_s, slow_share = seconds, share

    lab.shop_clients(request, count, rate, "jobs")
    return slow_down


@slowdown("idle_transactions", None, says="of the 20 connections of jobs", insight="idle_transactions")
def dry_pool(lab):
    lab.serve()
    slow_down = paying(lab, 20, 12)
    yield
    slow_down(3, 1 / 3)
    yield


@slowdown("idle_transactions", None, says="of the 30 connections of jobs", insight="idle_transactions")
def pool_of_brief_pauses(lab):
    lab.serve()
    slow_down = paying(lab, 30, 10)
    yield
    slow_down(0.5, 1)
    yield


@slowdown("packet_loss", None, says=f"loses \\d+% .* {CLIENT}", object=CLIENT)
def lost_packets(lab):
    _, far, _ = lab.serve_afar()
    lab.watched = lab.shop.browsing
    yield
    far.lose(one_in=16)
    yield


@slowdown("network_congestion", None, says="SELECT .* FROM orders", object=CLIENT)
def export_fills_the_link(lab):
    near, _, _ = lab.serve_afar()
    near.limit("40mbit")
    yield
    lab.shop.clients((f"SELECT {ORDERS_COLUMNS} FROM orders",), 6, 0, "analyst")
    lab.watched = lab.shop.browsing
    yield


@slowdown("network_congestion", None, says="congested", object=CLIENT)
def narrowed_link(lab):
    near, _, _ = lab.serve_afar()
    lab.watched = lab.shop.browsing
    yield
    near.limit("2mbit")
    yield


@slowdown(None, insight="slow_reader")
def clients_do_not_read(lab):
    *_, through = lab.serve_afar("--net-write-timeout=600")
    readers = [lab.keep(contextlib.closing(through.connect("analyst", database="shop"))) for _ in range(6)]
    yield
    for reader in readers:
        send(reader, f"SELECT {ORDERS_COLUMNS} FROM orders")
    yield


@slowdown("listen_queue", None, says="back_log")
def short_listen_queue(lab):
    """Bursts of connections, as when cron starts a fleet's jobs at once."""
    _, far, _ = lab.serve_afar("--back-log=2", "--max-connect-errors=1000000")
    yield
    with far.entered():
        lab.repeat(lambda: _burst(lab.server.port), 0.3)
    yield


def _burst(port):
    sockets = [socket.socket() for _ in range(60)]
    for each in sockets:
        each.setblocking(False)
        each.connect_ex((SERVER, port))
    time.sleep(0.1)
    for each in sockets:
        each.close()


@slowdown(None, lasts_s=10)
def calm_network(lab):
    """Then a lone export fills a link that has room for it."""
    lab.serve_afar()
    yield
    lab.shop.clients((f"SELECT {ORDERS_COLUMNS} FROM orders LIMIT 20000",), 1, 1, "analyst")
    yield


@slowdown(None, insight="fewer_requests", needs_past=True, calm_s=12, lasts_s=6)
def traffic_moves_away(lab):
    lab.serve()
    yield
    lab.shop.stop()
    yield
